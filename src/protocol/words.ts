// A part of a secret is not known for one, and so is not masked. Text that is stored is therefore cut between words.
// The cut must not depend on the secrets themselves, or it would tell whoever guesses the start of one that it is right.

import { PLACED_PATTERNS, PRIVATE_KEY_PATTERN, TOKEN_PATTERNS } from './secret-patterns.js';

/** Words such as `Authorization: Bearer`, by which a secret is known, start at most this far before it. */
const LEAD_IN_CHARS = 1024;
/** The longest text that a pattern matches. */
const MATCH_CHARS = 17 * 1024;
/** A line that has no end yet waits for one up to this length. */
const MAX_WAITING_CHARS = 8 * 1024;
const OPEN_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----\r?\n[\w+/=\r\n]*-{0,5}(?:E[A-Z -]*)?$/;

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

/** Where each secret of a known form stands, with the words that it is known by. */
function secretsIn(text: string): { start: number; end: number }[] {
  // Colours can stand between the words, so each character that is seen keeps its place in the text.
  const places: number[] = [];
  let from = 0;
  for (const { 0: unseen, index } of [...text.matchAll(UNSEEN), { 0: '', index: text.length }]) {
    while (from < index) places.push(from++);
    from += unseen.length;
  }
  const seen = text.replaceAll(UNSEEN, '');
  return [...TOKEN_PATTERNS, PRIVATE_KEY_PATTERN, ...PLACED_PATTERNS]
    .flatMap((pattern) => [...seen.matchAll(pattern)])
    .map(({ 0: match, index }) => ({ start: places[index] ?? 0, end: (places[index + match.length - 1] ?? 0) + 1 }))
    .sort((a, b) => a.start - b.start);
}

/**
 * The end of a text whose start is lost: its whole lines or, if it has none, its whole words. The first of those may be
 * a secret that only the lost words gave away, so they are dropped too.
 */
export function afterCut(text: string): string {
  const lineEnd = text.indexOf('\n');
  if (lineEnd >= 0 && lineEnd < text.length - 1) return text.slice(lineEnd + 1).toWellFormed();
  const start = text.slice(0, LEAD_IN_CHARS + MATCH_CHARS);
  const gap = start.slice(LEAD_IN_CHARS).search(/[\s"]/);
  let cut = LEAD_IN_CHARS + Math.max(0, gap);
  for (const secret of secretsIn(start)) if (secret.start < cut) cut = Math.max(cut, secret.end);
  return text.slice(cut).toWellFormed();
}

/**
 * Parts a stream's text into what can be recorded now, and what must wait for more: the last line, or a private key
 * that has not ended. Other text can then come between the two without parting a secret.
 */
export function splitUnfinished(text: string): { whole: string; unfinished: string } {
  const from = Math.max(0, text.length - MAX_WAITING_CHARS);
  const tail = text.slice(from);
  const key = tail.search(OPEN_KEY);
  // A carriage return at the very end may be the first half of a line break.
  let cut = key >= 0 ? key : Math.max(tail.lastIndexOf('\n'), tail.slice(0, -1).lastIndexOf('\r')) + 1;
  if (cut === 0 && key < 0 && from > 0) {
    cut = beforeCut(tail.slice(0, MAX_WAITING_CHARS / 2)).length;
    for (const secret of secretsIn(tail).reverse()) if (secret.end > cut) cut = Math.min(cut, secret.start);
  }
  return { whole: text.slice(0, from + cut), unfinished: text.slice(from + cut) };
}
