import type { Stats } from 'node:fs';
import { z } from 'zod';
import { runProgram } from '../../plugin/programs.js';

/*
 * A file with large holes is stored in version 1.0 of GNU tar's sparse format, which other tars read too. Its entry starts
 * with a table of the file's extents, as lines of decimal numbers, and then has only their bytes.
 */

const BLOCK_BYTES = 512;
/** Smaller holes cost less to read and to compress than to look for. */
const LEAST_HOLE_BYTES = 64 * 1024 ** 2;

export interface Extent {
  start: number;
  length: number;
}

const ranges = z.array(z.object({ start: z.number(), length: z.number(), zero: z.boolean() }));
const sparseHeader = z.object({ 'GNU.sparse.major': z.literal('1'), 'GNU.sparse.realsize': z.coerce.number().int() });

/** Where a file has data. Undefined if it is better stored whole. Node cannot seek to a hole, so `qemu-img` does. */
export async function extentsOf(path: string, { size, blocks }: Stats): Promise<Extent[] | undefined> {
  if (size - blocks * BLOCK_BYTES < LEAST_HOLE_BYTES) return undefined;
  const asking = ['map', '--force-share', '-f', 'raw', '--output=json', path];
  // A host may lack QEMU.
  const found = await runProgram('qemu-img', asking).catch(() => undefined);
  if (found === undefined) return undefined;
  const data = ranges.parse(JSON.parse(found)).filter(({ zero }) => !zero);
  // An empty extent marks the end of the file.
  return [
    ...data.map(({ start, length }) => ({ start, length: Math.min(length, size - start) })),
    { start: size, length: 0 },
  ];
}

export function sparseEntry(
  name: string,
  size: number,
  extents: Extent[],
): { pax: Record<string, string>; table: Buffer } {
  const text = `${[extents.length, ...extents.flatMap(({ start, length }) => [start, length])].join('\n')}\n`;
  const table = Buffer.alloc(Math.ceil(text.length / BLOCK_BYTES) * BLOCK_BYTES);
  table.write(text);
  const pax = {
    'GNU.sparse.major': '1',
    'GNU.sparse.minor': '0',
    'GNU.sparse.name': name,
    'GNU.sparse.realsize': String(size),
  };
  return { pax, table };
}

/** The size of the file, if the entry is a sparse one. */
export const sparseSizeOf = (pax: unknown): number | undefined =>
  sparseHeader.safeParse(pax).data?.['GNU.sparse.realsize'];

/** Gives the bytes of a sparse entry, each part with its position in the file. */
export async function* placedParts(parts: AsyncIterable<Buffer>): AsyncGenerator<[bytes: Buffer, position: number]> {
  const numbers: number[] = [];
  const hasTable = (): boolean => numbers.length > 2 * (numbers[0] ?? 0);
  let digits = '';
  let tableBytes = 0;
  let next = 1;
  let inExtent = 0;
  for await (const part of parts) {
    let at = 0;
    for (; at < part.length && (!hasTable() || tableBytes % BLOCK_BYTES !== 0); at++, tableBytes++) {
      const letter = part.toString('latin1', at, at + 1);
      if (hasTable()) continue;
      if (letter === '\n') numbers.push(Number(digits));
      digits = letter === '\n' ? '' : digits + letter;
      if (!/^\d{0,15}$/.test(digits)) throw new Error('Invalid tar: the table of a sparse file cannot be read.');
    }
    while (at < part.length) {
      const start = numbers[next];
      const length = numbers[next + 1];
      if (start === undefined || length === undefined) throw new Error('Invalid tar: a sparse file is too long.');
      const bytes = part.subarray(at, at + length - inExtent);
      yield [bytes, start + inExtent];
      at += bytes.length;
      inExtent += bytes.length;
      if (inExtent < length) continue;
      inExtent = 0;
      next += 2;
    }
  }
}
