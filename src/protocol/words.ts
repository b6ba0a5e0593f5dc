// A part of a secret is not known for one, and so is not masked. Text that is stored is therefore cut between words.
// The cut must not depend on the secrets themselves, or it would tell whoever guesses the start of one that it is right.

/** A longer run of characters is cut where it stands, so that it cannot be hidden as a whole. */
const MAX_WORD_CHARS = 2048;

const ENDS_WORD = /[\s\p{Cc}]/u;
/** What follows ESC in a terminal's sequence. */
const SEQUENCE = /^(\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])/;

/** The word that the text ends in, which more text may continue. */
export function lastWord(text: string): string {
  let start = text.length;
  while (start > 0 && !ENDS_WORD.test(text.charAt(start - 1))) if (text.length - --start > MAX_WORD_CHARS) return '';
  return text[start - 1] === '\x1b' ? text.slice(start).replace(SEQUENCE, '') : text.slice(start);
}

/** The text if it fits, and otherwise its first whole words and an ellipsis. */
export function cutBetweenWords(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const start = text.slice(0, Math.max(chars, 0));
  return `${start.slice(0, start.length - lastWord(start).length)}…`;
}
