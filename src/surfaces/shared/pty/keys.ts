const ESC = '\x1b';

const PLAIN: Record<string, string> = {
  enter: '\r',
  tab: '\t',
  escape: ESC,
  space: ' ',
  backspace: '\x7f',
};
/** The last letter of the sequence. Programs can ask for another form of these, the application mode. */
const CURSOR: Record<string, string> = { up: 'A', down: 'B', right: 'C', left: 'D', home: 'H', end: 'F' };
const FUNCTION: Record<string, string> = { f1: 'P', f2: 'Q', f3: 'R', f4: 'S' };
const NUMBERED: Record<string, number> = {
  insert: 2,
  delete: 3,
  pageup: 5,
  pagedown: 6,
  f5: 15,
  f6: 17,
  f7: 18,
  f8: 19,
  f9: 20,
  f10: 21,
  f11: 23,
  f12: 24,
};
const ALIASES: Record<string, string> = {
  return: 'enter',
  cr: 'enter',
  esc: 'escape',
  bspace: 'backspace',
  del: 'delete',
  pgup: 'pageup',
  pgdn: 'pagedown',
};
const MODIFIER = /^(?:(shift|s)|(alt|meta|m)|(ctrl|control|c))\s*[-+]\s*(?=.)|^(\^)(?=.)/i;
const SHIFT = 1;
const ALT = 2;
const CTRL = 4;

function lookUp<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

/** What an xterm sends for a key such as `Enter`, `ctrl+c`, `C-c` or `Shift+Up`. Undefined if it is no key. */
export function keySequence(key: string, applicationMode: boolean): string | undefined {
  let rest = key.trim() || key;
  let held = 0;
  for (let match = MODIFIER.exec(rest); match; match = MODIFIER.exec(rest)) {
    held |= match[1] ? SHIFT : match[2] ? ALT : CTRL;
    rest = rest.slice(match[0].length);
  }
  const spelled = rest.toLowerCase().replace(/^arrow|(?<=.)[ _](?=.)/, '');
  const name = lookUp(ALIASES, spelled) ?? spelled;

  const letter = lookUp(CURSOR, name) ?? lookUp(FUNCTION, name);
  if (letter && held) return `${ESC}[1;${held + 1}${letter}`;
  if (letter) return `${ESC}${applicationMode || name in FUNCTION ? 'O' : '['}${letter}`;
  const number = lookUp(NUMBERED, name);
  if (number) return `${ESC}[${number}${held ? `;${held + 1}` : ''}~`;
  if (name === 'tab' && held === SHIFT) return `${ESC}[Z`;

  let character = lookUp(PLAIN, name) ?? (/^.$/su.test(rest) ? rest : undefined);
  if (character === undefined) return undefined;
  if (held & SHIFT) character = character.toUpperCase();
  if (held & CTRL) {
    if (!/^[ @-_a-z]$/.test(character)) return undefined;
    character = String.fromCharCode(character.charCodeAt(0) & 0x1f);
  }
  return held & ALT ? ESC + character : character;
}
