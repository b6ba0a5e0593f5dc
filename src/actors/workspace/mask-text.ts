import {
  KEY_END_PATTERN,
  PLACED_PATTERNS,
  PRIVATE_KEY_PATTERN,
  TOKEN_PATTERNS,
} from '../../protocol/secret-patterns.js';
import { counted } from '../../protocol/units.js';
import { MOVE, UNSEEN } from '../../protocol/words.js';
import { urlPasswordsIn, type Use } from './url-passwords.js';

const PATTERNS = [...TOKEN_PATTERNS, PRIVATE_KEY_PATTERN, ...PLACED_PATTERNS];
/** The start of a secret's placeholder, which is of no use outside its rig and so needs no mask. */
const PLACEHOLDER = 'rigyard-placeholder-';
/** A step of the cursor can join the halves of a word or stand for spaces, so text that has one is read both ways. */
// oxlint-disable-next-line no-control-regex
const STEP = /\x1b\[\d{0,9}[A-D]/;
const STEPS_JOIN = new RegExp(`(${UNSEEN.source})|${MOVE.source}`, 'g');
const STEPS_PART = new RegExp(`${STEP.source}|${STEPS_JOIN.source}`, 'g');

interface Span {
  start: number;
  end: number;
  mask: string;
}

/** A stored secret's value, and its name. */
export type Known = ReadonlyMap<string, string>;

/** In order and with no overlap. Of two that start together, the first gives the mask. */
function merge(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else merged.push(span);
  }
  return merged;
}

function spansIn(text: string, known: Known, use: Use): Span[] {
  const spans: Span[] = [];
  for (const [value, name] of known)
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length))
      spans.push({ start: at, end: at + value.length, mask: `[masked: ${name}]` });
  // Only output is ever cut at its start.
  const patterns = use === 'shown' ? [...PATTERNS, KEY_END_PATTERN] : PATTERNS;
  const matched = patterns.flatMap((pattern) => [...text.matchAll(pattern)].map(({ indices }) => indices?.[1] ?? []));
  for (const [start = 0, end = 0] of [...matched, ...urlPasswordsIn(text, use)])
    if (!text.startsWith(PLACEHOLDER, start))
      spans.push({ start, end, mask: `[masked: ${counted(end - start, 'character')}]` });
  return merge(spans);
}

/** The spans in what a terminal shows for this text. Colours that change inside a secret still change after its mask. */
function spansOnScreen(text: string, known: Known, sequences: RegExp): Span[] {
  const shifts: { from: number; by: number }[] = [];
  let by = 0;
  const seen = text.replaceAll(sequences, (sequence: string, unseen: string | undefined, at: number) => {
    const shown = unseen ? '' : ' ';
    by += sequence.length - shown.length;
    shifts.push({ from: at + sequence.length - by, by });
    return shown;
  });
  let next = 0;
  const inText = (at: number): number => {
    while ((shifts[next]?.from ?? Infinity) <= at) next++;
    return at + (shifts[next - 1]?.by ?? 0);
  };
  return spansIn(seen, known, 'shown').map((span) => {
    const start = inText(span.start);
    const end = inText(span.end - 1) + 1;
    const colours = text.slice(start, end).match(UNSEEN) ?? [];
    return { start, end, mask: span.mask + colours.filter((each) => each.endsWith('m')).join('') };
  });
}

/** Masks texts that are shown one after the other, so that a secret is found wherever they happen to be cut. */
export function maskPieces(pieces: readonly string[], known: Known, use: Use): { masked: string[]; count: number } {
  const whole = pieces.join('');
  const readings = STEP.test(whole) ? [STEPS_PART, STEPS_JOIN] : [STEPS_JOIN];
  const spans =
    use === 'shown' ? merge(readings.flatMap((each) => spansOnScreen(whole, known, each))) : spansIn(whole, known, use);
  let from = 0;
  let next = 0;
  const masked = pieces.map(({ length }) => {
    const to = from + length;
    let text = '';
    for (let span = spans[next]; span && span.start < to; span = spans[++next]) {
      if (span.start >= from) text += whole.slice(from, span.start) + span.mask;
      from = Math.min(span.end, to);
      if (span.end > to) break;
    }
    text += whole.slice(from, to);
    from = to;
    return text;
  });
  return { masked, count: spans.length };
}
