import type { Excerpt } from '../replies.js';

/** One line of something that may be too long for a reply. */
export interface Row {
  /** Its place in the whole, which is its cursor. */
  index: number;
  text: string;
  kind: keyof Excerpt['left_out'];
  /** In an overview, lower ranks are kept first. */
  rank: number;
}

const GAP_CHARS = 30;
const LONGEST_ROW = 400;

function countKinds(rows: readonly Row[]): Excerpt['left_out'] {
  const counts: Excerpt['left_out'] = {};
  for (const { kind } of rows) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}

export const charsOf = (rows: readonly Row[]): number => rows.reduce((sum, { text }) => sum + text.length + 1, 0);

/** Plain lines as rows. A long one becomes several, so that a cursor reaches all of it. */
export function rowsOf(lines: readonly string[]): Row[] {
  const pieces = new RegExp(`.{1,${LONGEST_ROW}}(?:\\s|$)|.{1,${LONGEST_ROW}}`, 'gsu');
  return lines
    .flatMap((line) => line.match(pieces) ?? [])
    .map((text, index) => ({ index, text, kind: 'text', rank: 0 }));
}

/** As many as fit, in order. */
export function inOrder(rows: readonly Row[], maxChars: number): Excerpt {
  let room = maxChars;
  const end = rows.findIndex(({ text }, at) => (room -= text.length + 1) < 0 && at > 0);
  const [kept, rest] = end < 0 ? [rows, []] : [rows.slice(0, end), rows.slice(end)];
  const content = kept
    .map(({ text }) => text)
    .join('\n')
    .slice(0, maxChars);
  return { content, cursor: rest[0]?.index ?? null, left_out: countKinds(rest) };
}

/** The best that fit, in their own order. Each gap says how long it is, and where it starts. */
export function overview(rows: readonly Row[], maxChars: number): Excerpt {
  if (charsOf(rows) <= maxChars) return inOrder(rows, maxChars);
  const kept = rows.map(() => false);
  const isGap = (at: number): number => Number(kept[at] === false);
  let room = maxChars - GAP_CHARS;
  for (const [at, { text }] of [...rows.entries()].sort(([, a], [, b]) => a.rank - b.rank)) {
    const cost = text.length + 1 + GAP_CHARS * (isGap(at - 1) + isGap(at + 1) - 1);
    if (cost > room) break;
    room -= cost;
    kept[at] = true;
  }
  const lines = rows.flatMap((row, at) => {
    if (kept[at]) return [row.text];
    if (isGap(at - 1)) return [];
    const end = kept.indexOf(true, at);
    return [`… ${(end < 0 ? rows.length : end) - at} more [cursor=${row.index}]`];
  });
  const rest = rows.filter((_, at) => !kept[at]);
  return { content: lines.join('\n'), cursor: rest[0]?.index ?? null, left_out: countKinds(rest) };
}
