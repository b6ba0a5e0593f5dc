import { couldBeCommand } from './readable-text.js';

/** A URL up to its password, unless that is a port, or only a variable such as `$TOKEN`. */
const URL_USER = /:\/\/[^\s/:@'"`$]{0,100}:(?!\d{1,5}[?#]|\$\{?[A-Z_][A-Z\d_]{0,99}\}?@)/.source;
/** A URL's host follows its last `@`. */
const PASSWORD = /((?:[\w.~%+=*,!^:#?{}\u00a1-\uffff$&;|()<>\\-]){1,255}(?:@[\w.~%+=*,!^-]{1,100}){0,5})@/.source;
const URL_PASSWORD = new RegExp(URL_USER + PASSWORD, 'dg');
/** The parts between the characters that a shell obeys. */
const PART = /[^$&;|()<>\\]+/g;
const OBEYED = /[$&;|()<>]/;

export type Range = [start: number, end: number];

/** Any text may reach a shell in the end, so only the password itself decides, and not the quotes or the command around it. */
function partsToMask(password: string): Range[] {
  if (!OBEYED.test(password)) return [[0, password.length]];
  const parts = [...password.matchAll(PART)];
  const harmless = parts.filter(({ 0: part, index }) => {
    // A part at either end is joined to the rest of the URL, unless a variable splits it off.
    const isJoined = index === 0 || (index + part.length === password.length && !/^\{?IFS/.test(part));
    return isJoined || !couldBeCommand(part);
  });
  if (harmless.length === parts.length) return [[0, password.length]];
  return harmless.map(({ 0: part, index }) => [index, index + part.length]);
}

/** What to mask of each URL's password. */
export function urlPasswordsIn(text: string): Range[] {
  return [...text.matchAll(URL_PASSWORD)].flatMap(({ 1: password = '', indices }) => {
    const [start = 0] = indices?.[1] ?? [];
    return partsToMask(password).map(([from, to]): Range => [start + from, start + to]);
  });
}
