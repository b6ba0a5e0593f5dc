import type { Pace } from '../../events/store/pace.js';
import {
  KEY_END_PATTERN,
  PLACED_PATTERNS,
  PRIVATE_KEY_PATTERN,
  TOKEN_PATTERNS,
} from '../../protocol/secret-patterns.js';
import { counted } from '../../protocol/units.js';
import { MOVE, UNSEEN } from '../../protocol/words.js';
import { isMadeOfNames, isPath } from './readable-text.js';
import { type Range, urlPasswordsIn } from './url-passwords.js';

/** The start of a secret's placeholder, which is of no use outside its rig and so needs no mask. */
const PLACEHOLDER = 'rigyard-placeholder-';
/** A step of the cursor can join the halves of a word or stand for spaces, so text that has one is read both ways. */
// oxlint-disable-next-line no-control-regex
const STEP = /\x1b\[\d{0,9}[A-D]/;
const STEPS_JOIN = new RegExp(`(${UNSEEN.source})|${MOVE.source}`, 'g');
const STEPS_PART = new RegExp(`${STEP.source}|${STEPS_JOIN.source}`, 'g');
/** A long text is read in slices, each with as much around it as the longest pattern needs. */
const SLICE = { chars: 64 * 1024, before: 7 * 1024, after: 17 * 1024 };

interface Span {
  start: number;
  end: number;
  mask: string;
}

/** Whether text is a terminal's output, with escape sequences in it, or was given by a caller. */
export type Use = 'shown' | 'given';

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

function matchesIn(text: string, patterns: readonly RegExp[]): Range[] {
  return patterns.flatMap((pattern) => [...text.matchAll(pattern)].map(({ indices }): Range => indices?.[1] ?? [0, 0]));
}

/** Leaves out a path, and names that a shell would take as a word of their own. */
function tokensIn(text: string): Range[] {
  return matchesIn(text, [...TOKEN_PATTERNS, ...PLACED_PATTERNS]).filter(([start, end]) => {
    const value = text.slice(start, end);
    return !isPath(value) && !(/[\s'"]/.test(text.charAt(start - 1)) && isMadeOfNames(value));
  });
}

/** A shell would run each line of a key, so a line that spells a path is left out. */
function keysIn(text: string, use: Use): Range[] {
  // Only output is ever cut at its start.
  const patterns = use === 'shown' ? [PRIVATE_KEY_PATTERN, KEY_END_PATTERN] : [PRIVATE_KEY_PATTERN];
  return matchesIn(text, patterns).flatMap(([start, end]): Range[] => {
    const lines = [...text.slice(start, end).matchAll(/(?<=^|\n|\\n)[\w+/=]+/g)];
    const secret = lines.filter(([line]) => !(line.includes('/') && line.length > 6 && isMadeOfNames(line)));
    if (secret.length === lines.length) return [[start, end]];
    return secret.map(({ 0: line, index }) => [start + index, start + index + line.length]);
  });
}

function spansIn(text: string, known: Known, use: Use): Span[] {
  const spans: Span[] = [];
  for (const [value, name] of known)
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length))
      spans.push({ start: at, end: at + value.length, mask: `[masked: ${name}]` });
  const found = [tokensIn(text), keysIn(text, use), urlPasswordsIn(text)];
  for (const [start, end] of found.flat())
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

/** The spans that start in one slice of a text. */
function spansInSlice(whole: string, at: number, known: Known, use: Use): Span[] {
  const from = Math.max(0, at - SLICE.before);
  const text = whole.slice(from, at + SLICE.chars + SLICE.after);
  const readings = STEP.test(text) ? [STEPS_PART, STEPS_JOIN] : [STEPS_JOIN];
  return (use === 'shown' ? readings.flatMap((each) => spansOnScreen(text, known, each)) : spansIn(text, known, use))
    .map((span) => ({ ...span, start: from + span.start, end: from + span.end }))
    .filter(({ start }) => start >= at && start < at + SLICE.chars);
}

/** Masks a text of an event. */
export function maskText(text: string, known: Known, use: Use): { masked: string; count: number } {
  const spans = use === 'shown' ? spansOnScreen(text, known, STEPS_PART) : spansIn(text, known, use);
  return { masked: withMasks([text], spans).join(''), count: spans.length };
}

/** Masks texts that are shown one after the other, so that a secret is found wherever they happen to be cut. */
export async function maskPieces(pieces: readonly string[], known: Known, use: Use, pace: Pace): Promise<string[]> {
  const whole = pieces.join('');
  const spans: Span[][] = [];
  for (let at = 0; at < whole.length; at += SLICE.chars) {
    spans.push(spansInSlice(whole, at, known, use));
    if (pace.isDue) await pace.giveWay();
  }
  return withMasks(pieces, merge(spans.flat()));
}

function withMasks(pieces: readonly string[], spans: readonly Span[]): string[] {
  const whole = pieces.join('');
  let from = 0;
  let next = 0;
  return pieces.map(({ length }) => {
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
}
