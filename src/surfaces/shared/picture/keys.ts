/** One key of a US keyboard, or a character that has none. */
export interface Key {
  /** As `KeyboardEvent` names it. */
  key: string;
  code: string;
  keyCode: number;
  /** X11's number for it. Zero if no key has it. */
  keysym: number;
  /** WebDriver's character for it. */
  webDriver: string;
  /** For a character on the keyboard: whether it needs Shift. */
  shifted?: boolean;
}

const NAMED: [key: string, keyCode: number, keysym: number, webDriver: number][] = [
  ['Backspace', 8, 0xff08, 0xe003],
  ['Tab', 9, 0xff09, 0xe004],
  ['Enter', 13, 0xff0d, 0xe006],
  ['Shift', 16, 0xffe1, 0xe008],
  ['Control', 17, 0xffe3, 0xe009],
  ['Alt', 18, 0xffe9, 0xe00a],
  ['Escape', 27, 0xff1b, 0xe00c],
  ['PageUp', 33, 0xff55, 0xe00e],
  ['PageDown', 34, 0xff56, 0xe00f],
  ['End', 35, 0xff57, 0xe010],
  ['Home', 36, 0xff50, 0xe011],
  ['ArrowLeft', 37, 0xff51, 0xe012],
  ['ArrowUp', 38, 0xff52, 0xe013],
  ['ArrowRight', 39, 0xff53, 0xe014],
  ['ArrowDown', 40, 0xff54, 0xe015],
  ['Insert', 45, 0xff63, 0xe016],
  ['Delete', 46, 0xffff, 0xe017],
  ['Meta', 91, 0xffeb, 0xe03d],
  ...Array.from({ length: 12 }, (_, n): [string, number, number, number] => [
    `F${n + 1}`,
    112 + n,
    0xffbe + n,
    0xe031 + n,
  ]),
];
export const MODIFIERS = ['Alt', 'Control', 'Meta', 'Shift'];

const ALIASES = new Map(
  Object.entries({
    ctrl: 'control',
    cmd: 'meta',
    command: 'meta',
    super: 'meta',
    option: 'alt',
    return: 'enter',
    esc: 'escape',
    del: 'delete',
    up: 'arrowup',
    down: 'arrowdown',
    left: 'arrowleft',
    right: 'arrowright',
    space: ' ',
    plus: '+',
  }),
);

/** Each key's code, its number, and its characters without and with Shift. */
const PRINTING: [code: string, keyCode: number, characters: string][] = [
  ...Array.from('abcdefghijklmnopqrstuvwxyz', (each, n): [string, number, string] => [
    `Key${each.toUpperCase()}`,
    65 + n,
    each + each.toUpperCase(),
  ]),
  ...Array.from(')!@#$%^&*(', (each, n): [string, number, string] => [`Digit${n}`, 48 + n, `${n}${each}`]),
  ['Space', 32, ' '],
  ['Semicolon', 186, ';:'],
  ['Equal', 187, '=+'],
  ['Comma', 188, ',<'],
  ['Minus', 189, '-_'],
  ['Period', 190, '.>'],
  ['Slash', 191, '/?'],
  ['Backquote', 192, '`~'],
  ['BracketLeft', 219, '[{'],
  ['Backslash', 220, '\\|'],
  ['BracketRight', 221, ']}'],
  ['Quote', 222, '\'"'],
];

const KEYS = new Map<string, Key>([
  ...NAMED.map(([key, keyCode, keysym, point]): [string, Key] => [
    key.toLowerCase(),
    { key, code: MODIFIERS.includes(key) ? `${key}Left` : key, keyCode, keysym, webDriver: String.fromCharCode(point) },
  ]),
  ...PRINTING.flatMap(([code, keyCode, characters]) =>
    Array.from(characters, (key, level): [string, Key] => [
      key,
      { key, code, keyCode, keysym: key.charCodeAt(0), webDriver: key, shifted: key === ' ' ? undefined : level === 1 },
    ]),
  ),
]);

export function keyNamed(name: string): Key | undefined {
  if (/^[^\p{Cc}\p{Co}\p{Cs}]$/u.test(name))
    return KEYS.get(name) ?? { key: name, code: '', keyCode: 0, keysym: 0, webDriver: name };
  const folded = name.toLowerCase().replaceAll(/[\s_-]/g, '');
  return KEYS.get(ALIASES.get(folded) ?? folded);
}

/** The keys of `Enter` or `ctrl+shift+a`, in the order that they go down. In a chord, a letter's case means nothing. */
export function chordOf(text: string): Key[] | undefined {
  const names =
    text === ' '
      ? [text]
      : text
          .trim()
          .split(/\+(?=.)/)
          .map((name) => name.trim());
  const keys = names.flatMap((name) => keyNamed(names.length > 1 ? name.toLowerCase() : name) ?? []);
  const last = keys.pop();
  if (!last || keys.length < names.length - 1 || keys.some(({ key }) => !MODIFIERS.includes(key))) return undefined;
  const shifts = keys.some(({ key }) => key === 'Shift');
  const upper = shifts && [...KEYS.values()].find(({ code, shifted }) => code === last.code && shifted);
  return [...keys, upper || last];
}
