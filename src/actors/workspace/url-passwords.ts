// A password in a URL may hold characters that a shell obeys. What follows one of those could be a command, which a mask
// must never hide. So such a password is masked whole only where no shell would read it as commands.

/** A URL up to its password, unless that is a port, or only a variable such as `$TOKEN`. */
const URL_USER = /:\/\/[^\s/:@'"`$]{0,100}:(?!\d{1,5}[?#]|\$\{?[A-Z_][A-Z\d_]{0,99}\}?@)/.source;
/** A URL's host follows its last `@`. */
const PASSWORD = /((?:[\w.~%+=*,!^:#?{}\u00a1-\uffff$&;|()<>\\-]){1,255}(?:@[\w.~%+=*,!^-]{1,100}){0,5})@/.source;
const URL_PASSWORD = new RegExp(URL_USER + PASSWORD, 'dg');
/** The parts between the characters that a shell obeys. */
const PART = /[^$&;|()<>\\]+/g;
const OBEYED = /[$&;|()<>]/;
const AFTER_PROMPT = /([$#] [^\n]*)/;
const QUOTED = /\\.|\$'(?:\\.|[^'\\])*'?|'[^']*'?|"(?:\\.|[^"\\])*"?/gs;
/** Signs that text is read as a command a second time, when its quotes are gone. */
const READ_AGAIN = /`|\$\(|<<|\$\{?(?:0|SHELL)|\b(?:eval|source|trap|alias|watch|su|[a-z]{0,4}sh|system|popen|exec)\b/;

/** How text may be used: only shown, given to a program as one argument, or given to a shell. */
export type Use = 'shown' | 'argument' | 'command';
type Range = [start: number, end: number];

/** For a text that is one of several. A shell that another of them names could be given this one. */
export const useAmong = (all: unknown, use: Use): Use =>
  use === 'argument' && READ_AGAIN.test(JSON.stringify(all) ?? '') ? 'command' : use;

/** The words that are in quotes, and that no shell reads again. */
function quotedWords(command: string): Range[] {
  if (READ_AGAIN.test(command)) return [];
  return [...command.matchAll(QUOTED)]
    .filter(([word]) => !/\s/.test(word))
    .map(({ 0: word, index }) => [index, index + word.length]);
}

/** No command or argument of its own can start in a part at either end, since that is joined to the rest of the URL. */
function harmlessParts(password: string): Range[] {
  return [...password.matchAll(PART)].flatMap(({ 0: part, index }): Range[] => {
    const end = index + part.length;
    // Programs and variables are named in one case, and generated passwords are not.
    const isNoName = /[a-z]/.test(part) && /[A-Z]/.test(part) && !/[{}*?=]|IFS/.test(part);
    const isFile = /[<>]/.test(password.charAt(index - 1));
    return index === 0 || end === password.length || (isNoName && !isFile) ? [[index, end]] : [];
  });
}

/** What to mask of each URL's password. */
export function urlPasswordsIn(text: string, use: Use): Range[] {
  if (use !== 'shown') return passwordsIn(text, use);
  if (!text.includes('://')) return [];
  // A recording is the only record of what is typed into a terminal, so what follows a prompt counts as a command.
  let offset = 0;
  return text.split(AFTER_PROMPT).flatMap((part, index) => {
    const at = (offset += part.length) - part.length;
    return passwordsIn(part, index % 2 ? 'command' : use).map(([start, end]): Range => [at + start, at + end]);
  });
}

function passwordsIn(text: string, use: Use): Range[] {
  let isReadAgain: boolean | undefined;
  let quoted: Range[] | undefined;
  let next = 0;
  return [...text.matchAll(URL_PASSWORD)].flatMap(({ 1: password = '', indices }): Range[] => {
    const [start = 0, end = 0] = indices?.[1] ?? [];
    if (use === 'shown' || (use === 'argument' && !/\s/.test(text))) return [[start, end]];
    if (
      !OBEYED.test(password.replaceAll(/\\./g, '')) &&
      !(OBEYED.test(password) && (isReadAgain ??= READ_AGAIN.test(text)))
    )
      return [[start, end]];
    quoted ??= quotedWords(text);
    while ((quoted[next]?.[1] ?? end) < end) next++;
    if ((quoted[next]?.[0] ?? start) < start) return [[start, end]];
    return harmlessParts(password).map(([from, to]) => [start + from, start + to]);
  });
}
