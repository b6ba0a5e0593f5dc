import type { PictureInput } from '../../src/client/index.js';
import { IS_MAC, letterOf } from './chords.js';

const NAMED = /^(Backspace|Tab|Enter|Escape|Page(Up|Down)|End|Home|Arrow\w+|Insert|Delete|F([1-9]|1[0-2]))$/;
const CHARACTER = /^\P{C}$/u;
const MODIFIERS = ['Shift', 'Control', 'Alt', 'Meta'];
/** What a browser reports for a key that an input method takes. */
const COMPOSING = 229;

type WithModifiers = Pick<KeyboardEvent, 'shiftKey' | 'ctrlKey' | 'altKey' | 'metaKey'>;

/** Turns a person's keys into a guest's, which runs Linux: on a Mac, Cmd stands for Ctrl. */
export class Keyboard {
  /** By place, since a key may come up as another character than it went down. */
  private readonly held = new Map<string, string>();
  private readonly modifiers = new Set<string>();

  constructor(private readonly send: (input: PictureInput) => void) {}

  /** False for a key that is left to the browser, such as a dead key or one for an input method. */
  down(event: KeyboardEvent): boolean {
    if (event.isComposing || event.keyCode === COMPOSING) return false;
    const isCharacter = CHARACTER.test(event.key);
    // AltGr, which Windows reports as Ctrl and Alt, and a Mac's Option choose a character.
    const chooses = event.getModifierState('AltGraph') || (IS_MAC && isCharacter && !event.ctrlKey && !event.metaKey);
    this.follow(chooses ? { shiftKey: event.shiftKey, ctrlKey: false, altKey: false, metaKey: false } : event);
    if (!isCharacter && !NAMED.test(event.key)) return MODIFIERS.includes(event.key);
    const key = this.modifiers.has('Control') ? letterOf(event) : event.key;
    this.send({ type: 'key_down', key });
    // A Mac never says that a key has come up while Cmd is down.
    if (event.metaKey) this.send({ type: 'key_up', key });
    else this.held.set(event.code, key);
    return true;
  }

  up(event: KeyboardEvent): void {
    const key = this.held.get(event.code);
    if (this.held.delete(event.code) && key) this.send({ type: 'key_up', key });
    if (MODIFIERS.includes(event.key)) this.follow(event);
  }

  /** Makes the guest's modifiers those of the event. */
  follow({ shiftKey, ctrlKey, altKey, metaKey }: WithModifiers): void {
    const wanted = { Shift: shiftKey, Control: ctrlKey || (IS_MAC && metaKey), Alt: altKey };
    for (const [key, isDown] of Object.entries(wanted)) {
      if (isDown === this.modifiers.has(key)) continue;
      this.modifiers[isDown ? 'add' : 'delete'](key);
      this.send({ type: isDown ? 'key_down' : 'key_up', key });
    }
  }

  /** Presses a key once, with those modifiers alone. */
  tap(key: string, held: Partial<WithModifiers>): void {
    const none = { shiftKey: false, ctrlKey: false, altKey: false, metaKey: false };
    this.follow({ ...none, ...held });
    for (const type of ['key_down', 'key_up'] as const) this.send({ type, key });
    this.follow(none);
  }

  release(): void {
    this.held.clear();
    this.modifiers.clear();
    this.send({ type: 'release' });
  }
}
