import type { Line, Reading } from '../page-api.js';
import type { Excerpt } from '../replies.js';
import { type Doc, type Place, refText } from './documents.js';
import { charsOf, overview, type Row } from './excerpts.js';
import { MAX_FRAME_DEPTH, MAX_FRAMES } from '../limits.js';
import { unlessGone, type Visit } from './visit.js';

/** Changes that fit the first are told whole. Longer ones need a closer look anyway, and get only the second. */
const WHOLE_CHANGES_CHARS = 2500;
const GLANCE_CHARS = 1200;
const SHORT_TEXT_CHARS = 160;
const LONG_TEXT_CHARS = 1000;
const TELLING_REPEATS = 2;
const LAST_RANK = 7;
const NAMED_REMOVALS = 5;

export type PageLine = Omit<Line, 'ref'> & { ref?: string };

export interface Outline {
  doc: Doc;
  lines: PageLine[];
}

/** The lines of a document, or of one element in it, with those of its frames. */
export async function outlineOf(
  visit: Visit,
  reading: Reading = 'outline',
  place: Place | Doc = visit.top,
  root?: number,
  depth = 0,
): Promise<Outline> {
  const { doc, value } = await visit.ask(place, 'read', reading, root);
  const frames = value.filter(({ kind }) => kind === 'frame').slice(0, depth < MAX_FRAME_DEPTH ? MAX_FRAMES : 0);
  const inner = new Map<Line, PageLine[] | undefined>();
  for (const line of frames) {
    const reads = visit
      .inside({ doc, ref: line.ref ?? 0 })
      .then((frame) => frame && outlineOf(visit, reading, frame, undefined, depth + 1));
    inner.set(line, (await unlessGone(reads))?.lines);
  }
  const lines = value.flatMap((line): PageLine[] => {
    const own = { ...line, ref: line.ref === undefined ? undefined : refText({ doc, ref: line.ref }) };
    if (line.kind !== 'frame') return [own];
    const held = (inner.get(line) ?? []).map((each) => ({
      ...each,
      depth: each.depth + line.depth + 1,
      near: line.near && each.near,
    }));
    return reading === 'plain'
      ? held
      : [inner.get(line) ? own : { ...own, text: `${own.text} (not readable)` }, ...held];
  });
  return { doc, lines };
}

/** What is urgent, then the controls that can be seen, other controls, what else can be seen, and headings. */
function rankOf({ kind, near }: PageLine): number {
  if (near === 2) return 0;
  if (kind === 'link' || kind === 'text') return near ? 3 : kind === 'link' ? 5 : 6;
  return near ? 1 : kind === 'control' || kind === 'frame' ? 2 : 4;
}

export function rowOf(line: PageLine, index: number, textChars = LONG_TEXT_CHARS): Row {
  const { kind, depth, ref, href } = line;
  const text = kind === 'text' && line.text.length > textChars ? `${line.text.slice(0, textChars - 1)}…` : line.text;
  // So that the page's text cannot pass for a line of the outline's own.
  const shown = kind === 'text' && !text.startsWith('img "') ? `: ${text}` : text;
  return {
    index,
    text: `${' '.repeat(Math.min(depth, 8))}${shown.replaceAll('[ref=', '[ref =')}${ref ? ` [ref=${ref}]` : ''}${href ? ` ${href}` : ''}`,
    kind: kind === 'frame' ? 'control' : kind === 'group' ? 'heading' : kind,
    rank: rankOf(line),
  };
}

/** Long text is shortened before anything is left out. */
export function overviewOf(lines: readonly (readonly [number, PageLine])[], maxChars: number): Excerpt {
  const full = lines.map(([index, line]) => rowOf(line, index));
  if (charsOf(full) <= maxChars) return overview(full, maxChars);
  // The same button in every section says little after its first few.
  const counts = new Map<string, number>();
  const short = lines.map(([index, line]) => {
    const count = (counts.get(line.text) ?? 0) + 1;
    counts.set(line.text, count);
    return {
      ...rowOf(line, index, SHORT_TEXT_CHARS),
      ...(count > TELLING_REPEATS && !line.near && { rank: LAST_RANK }),
    };
  });
  return overview(short, maxChars);
}

function glanceAt(lines: readonly (readonly [number, PageLine])[]): Excerpt {
  const whole = overviewOf(lines, WHOLE_CHANGES_CHARS);
  return whole.cursor === null ? whole : overviewOf(lines, GLANCE_CHARS);
}

/** The lines of `after` that `before` has not, each counted as often as it occurs. */
function beyond(after: readonly PageLine[], before: readonly PageLine[]): [number, PageLine][] {
  const keyOf = ({ text, ref = '' }: PageLine): string => `${ref} ${text}`;
  const counts = new Map<string, number>();
  for (const key of before.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...after.entries()].filter(([, line]) => {
    const left = counts.get(keyOf(line)) ?? 0;
    counts.set(keyOf(line), left - 1);
    return left <= 0;
  });
}

/** New and changed lines as they are now, then those that are gone. Of a new document, its outline. */
export function changesBetween(before: Outline | undefined, after: Outline): Excerpt {
  if (before?.doc !== after.doc) return glanceAt([...after.lines.entries()]);
  const added = beyond(after.lines, before.lines);
  const changed = new Set(added.flatMap(([, { ref }]) => ref ?? []));
  const gone = beyond(before.lines, after.lines).filter(([, { ref = '' }]) => !changed.has(ref));
  const named = gone
    .slice(0, NAMED_REMOVALS)
    .map(([, line]) => rowOf({ ...line, depth: 0, ref: undefined }, 0, 60).text.replace(/^: /, ''));
  const more = gone.length > named.length ? ` | and ${gone.length - named.length} more` : '';
  const excerpt = glanceAt(added.map(([index, line]) => [index, { ...line, depth: 0 }]));
  const content = [excerpt.content, gone.length > 0 && `gone: ${named.join(' | ')}${more}`].filter(Boolean).join('\n');
  return { ...excerpt, content };
}
