import x11 from 'x11';
import { keyNamed } from '../../shared/picture/keys.js';
import { Fault } from '../faults.js';

export const SHIFT = 0xffe1;
export const CONTROL = 0xffe3;
export const CAPS_LOCK = 0xffe5;
export const ESCAPE = 0xff1b;
export const RETURN = 0xff0d;
const CONTROLS: Record<string, number> = { '\n': RETURN, '\r': RETURN, '\t': 0xff09 };
const UNICODE = 0x1000000;
const ALIASES: Record<string, string> = { win: 'super', windows: 'super', pgup: 'prior', pgdn: 'next', ins: 'insert' };

export function keysymOf(character: string): number {
  const point = character.codePointAt(0) ?? 0;
  return CONTROLS[character] ?? (point < 0x100 ? point : UNICODE + point);
}

/** For a name as `KeyboardEvent` has it. */
export function keysymOfKey(name: string): number | undefined {
  const key = keyNamed(name);
  return key && (key.keysym || keysymOf(key.key));
}

const fold = (name: string): string => name.toLowerCase().replaceAll('_', '');
let byFoldedName: Map<string, number | undefined> | undefined;

function keysymNamed(given: string): number {
  const name = Object.hasOwn(ALIASES, given.toLowerCase()) ? (ALIASES[given.toLowerCase()] ?? given) : given;
  const point = Number.parseInt(/^U([0-9a-f]{4,5})$/i.exec(name)?.[1] ?? '0', 16);
  const found =
    keysymOfKey(name) ??
    (point >= 0x20 ? keysymOf(String.fromCodePoint(point)) : x11.keySyms[`XK_${name}`]?.code) ??
    (byFoldedName ??= new Map(Object.entries(x11.keySyms).map(([each, { code }]) => [fold(each), code]))).get(
      `xk${fold(name)}`,
    );
  if (found === undefined) throw new Fault('bad_key');
  return found;
}

/** `ctrl+a Delete` is two chords. Each has its keys in the order that they go down. In a chord, a letter's case means nothing. */
export function chordsOf(text: string): number[][] {
  if (text.trim() === '') return [[keysymOf(' ')]];
  // A name of two words, such as Page Down, is one key.
  const chords = text
    .trim()
    .replaceAll(/(?<=\w)\s*\+\s*(?=\S)/g, '+')
    .replaceAll(/\b(page|caps|num)\s+/gi, '$1_');
  return chords.split(/\s+/).map((chord) => {
    const names = chord.split(/(?<=[^+])\+(?=.)/);
    return names.map((name) => keysymNamed(names.length > 1 && name.length === 1 ? name.toLowerCase() : name));
  });
}
