import type { Reading } from '../page-api.js';
import type { Excerpt } from '../replies.js';
import type { Inputs } from '../wire.js';
import type { Handle } from './documents.js';
import { inOrder, overview, type Row, rowsOf } from './excerpts.js';
import { Fault } from '../fault.js';
import { outlineOf, overviewOf, type PageLine, rowOf } from './outlines.js';
import type { Reader } from './reader.js';
import type { Steps } from './steps.js';
import { findAll } from './targets.js';
import type { Visit } from './visit.js';

/** `max_chars` is for the whole reply, of which the fence and the server's words take this. */
const FRAMING_CHARS = 500;
const MAX_ROOTS = 200;
const FOLLOWING_ROWS = 2;

type Request = Inputs['extract'];

/** The elements that the request is limited to. Undefined for the whole page. */
async function rootsOf(visit: Visit, { ref, selector }: Request): Promise<Handle[] | undefined> {
  if (ref !== undefined) return [visit.session.documents.handleOf(ref, visit.tab)];
  if (selector === undefined) return undefined;
  const found = await findAll(visit, selector);
  if (found.length === 0) throw new Fault('no_match');
  if (found.length > MAX_ROOTS)
    throw new Fault('ambiguous', `${found.length} elements, of which extract reads at most ${MAX_ROOTS}.`);
  return found;
}

async function linesOf(visit: Visit, reader: Reader, request: Request, reading: Reading): Promise<PageLine[]> {
  const roots = await rootsOf(visit, request);
  if (!roots) {
    const outline = await outlineOf(visit, reading);
    if (reading === 'outline') reader.outlines.set(visit.tab, outline);
    return outline.lines;
  }
  const outlines = await Promise.all(roots.map(({ doc, ref }) => outlineOf(visit, reading, doc, ref)));
  return outlines.flatMap(({ lines }) => lines);
}

/** Those that hold the query as it is written, or else those that hold each of its words. */
function matching<T>(items: readonly T[], query: string, textOf: (item: T) => string): T[] {
  const words = query.toLowerCase().split(/\s+/);
  const texts = items.map((item) => textOf(item).toLowerCase());
  const exact = items.filter((_, at) => texts[at]?.includes(words.join(' ')));
  return exact.length > 0 ? exact : items.filter((_, at) => words.every((word) => texts[at]?.includes(word)));
}

function outlineExcerpt(lines: PageLine[], { query, cursor }: Request, maxChars: number): Excerpt {
  const entries = [...lines.entries()];
  if (query === undefined && cursor === undefined) return overviewOf(entries, maxChars);
  if (query === undefined)
    return inOrder(
      entries.slice(cursor).map(([index, line]) => rowOf(line, index, 400)),
      maxChars,
    );
  const found = matching(entries, query, ([, { text, href = '' }]) => `${text} ${href}`).filter(
    ([index]) => index >= (cursor ?? 0),
  );
  const rows = found.map(([index, line]) => {
    const start = line.kind === 'text' ? Math.max(0, line.text.toLowerCase().indexOf(query.toLowerCase()) - 80) : 0;
    return rowOf({ ...line, depth: 0, text: (start > 0 ? '…' : '') + line.text.slice(start) }, index, 200);
  });
  return inOrder(rows, maxChars);
}

/** A match comes with what follows it, and the cursor from which to read on. */
function plainExcerpt(rows: Row[], { kind, query, cursor }: Request, maxChars: number): Excerpt {
  const isLog = kind === 'console' || kind === 'network';
  if (query === undefined) {
    // The end of a log matters most.
    if (isLog && cursor === undefined)
      return overview(
        rows.map((row) => ({ ...row, rank: -row.index })),
        maxChars,
      );
    return inOrder(rows.slice(cursor), maxChars);
  }
  const found = matching(rows, query, ({ text }) => text).filter(({ index }) => index >= (cursor ?? 0));
  if (isLog) return inOrder(found, maxChars);
  const passages = found.map((row, at) => {
    const end = Math.min(row.index + 1 + FOLLOWING_ROWS, found[at + 1]?.index ?? rows.length);
    return {
      ...row,
      text: `[cursor=${row.index}] ${rows
        .slice(row.index, end)
        .map(({ text }) => text)
        .join('\n')}`,
    };
  });
  return inOrder(passages, maxChars);
}

async function plainLines(visit: Visit, reader: Reader, request: Request): Promise<string[]> {
  const { journal } = visit.session;
  const own = ({ tab }: { tab: number }): boolean => tab === visit.tab.number;
  if (request.kind === 'console') return journal.console.filter(own).map(({ level, text }) => `${level}: ${text}`);
  if (request.kind === 'network')
    return journal.requests.filter(own).map(({ method, url, outcome = 'pending' }) => `${method} ${url} ${outcome}`);
  if (request.kind === 'text') return (await linesOf(visit, reader, request, 'plain')).map(({ text }) => text);
  const roots = (await rootsOf(visit, request))?.map(({ doc, ref }) => visit.call(doc, 'markup', ref));
  return (await Promise.all(roots ?? [visit.call(visit.top, 'markup')]))
    .flatMap((markup) => markup.split('\n'))
    .filter((line) => line.trim());
}

export const extractSteps: Steps<'extract'> = {
  extract: (request, visit, reader) =>
    visit.retry(async () => {
      const maxChars = request.max_chars - FRAMING_CHARS;
      if (request.kind !== 'outline')
        return { excerpt: plainExcerpt(rowsOf(await plainLines(visit, reader, request)), request, maxChars) };
      const lines = await linesOf(visit, reader, request, request.query === undefined ? 'outline' : 'detailed');
      return { excerpt: outlineExcerpt(lines, request, maxChars) };
    }, visit.paced(1000)),
};
