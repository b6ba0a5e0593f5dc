// A part of a secret is not known for one, and so is not masked. Text that is stored is therefore cut between words.
// The cut must not depend on the secrets themselves, or it would tell whoever guesses the start of one that it is right.

/** A longer run of characters is cut at a quote, or else where it stands, so that it cannot be hidden as a whole. */
const MAX_WORD_CHARS = 2048;

/** What a terminal can get inside a word: colours, modes, erasing, steps of the cursor, and a shell's way to the next row. */
// oxlint-disable-next-line no-control-regex
export const UNSEEN = /\x1b\[[0-?]{0,60}[mKhlA-D]|\x1b\(B| \r(?!\n)/g;
/** Any other sequence. */
// oxlint-disable-next-line no-control-regex
export const MOVE = /\x1b\[[0-?]{0,60}[ -/]{0,9}[@-~]/g;
/** Its group is a gap between words. A sequence that the text ends in the middle of is none yet. */
const GAPS = new RegExp(`${UNSEEN.source}|\\x1b(?:\\[[0-?]*)?$|(${MOVE.source}|\\x1b[ -/]*[0-~]|[\\s\\p{Cc}])`, 'gu');
const UNSEEN_START = new RegExp(`^(?:${UNSEEN.source})+`);

/** The words that the text ends in, which more text may continue. They are all of one line. */
export function lastWords(text: string, count = 1): string {
  const tail = text.slice(-MAX_WORD_CHARS);
  const lineStart = tail.lastIndexOf('\n') + 1;
  const line = tail.slice(lineStart);
  const starts = [...line.matchAll(GAPS)].flatMap(({ 1: gap, index }) => (gap ? [index + gap.length] : []));
  if (lineStart > 0 || tail.length === text.length) starts.unshift(0);
  const start = starts.slice(-count)[0] ?? (line.lastIndexOf('"') + 1 || line.length);
  return line.slice(start).replace(UNSEEN_START, '');
}

/** The text if it fits, and otherwise its first whole words and an ellipsis. */
export function cutBetweenWords(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const start = text.slice(0, Math.max(chars, 0));
  return `${start.slice(0, start.length - lastWords(start).length)}…`;
}

/** The start of a text whose rest is lost: its whole lines or, if it has none, its whole words. */
export function beforeCut(text: string): string {
  return text.slice(0, text.lastIndexOf('\n') + 1 || text.length - lastWords(text).length).toWellFormed();
}

/** The end of a text whose start is lost, likewise. */
export function afterCut(text: string): string {
  const lineEnd = text.indexOf('\n');
  const hasMore = lineEnd >= 0 && lineEnd < text.length - 1;
  return text.slice(hasMore ? lineEnd + 1 : Math.max(0, text.search(/[\s"]/))).toWellFormed();
}
