// Text that stands where a secret would may be a command or a path, which a mask must not hide. People name programs
// and files with words, and generated secrets are not made of words.

/** Such as `rm`, `README`, `Makefile`, `buildAll`, `python3` or `2030`. */
const NAME = /^(?:(?:[A-Z]{1,15}|[A-Z]?[a-z]{1,15}|[A-Z]?[a-z]{3,15}(?:[A-Z][a-z]{2,15}){1,4})\d{0,2}|\d{1,4})$/;
/** From the root, the home or the current folder, or by way of `..`. */
const PATH_START = /^(?:\/+[a-z]{3,15}\/|~\w*\/|\.+\/)|\/\.\.?\//;

const wordsOf = (text: string): string[] => text.match(/[A-Za-z\d]+/g) ?? [];

const isGenerated = (word: string): boolean =>
  !NAME.test(word) && ((/[a-z]/.test(word) && /[A-Z]/.test(word)) || /\d[a-z]+\d+[a-z]+\d/i.test(word));

export const isMadeOfNames = (text: string): boolean => wordsOf(text).every((word) => NAME.test(word));

export const isPath = (text: string): boolean => PATH_START.test(text) || (text.includes('/') && isMadeOfNames(text));

/** For text between two characters that a shell obeys. */
export function couldBeCommand(text: string): boolean {
  const words = wordsOf(text);
  // Braces make several words of one, so a short name counts there too.
  const shortest = /\{.*,/.test(text) ? 2 : 3;
  return !words.some(isGenerated) || words.some((word) => word.length >= shortest && NAME.test(word));
}
