import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { deflate, inflate } from 'node:zlib';
import { z } from 'zod';
import { unlessAbsent } from '../../host/files.js';

/*
 * A snapshot's memory is a base file, and packs of the pages that differ from that. Its page map says where each page is.
 * Snapshots share bases and packs as hard links. Without a map, all pages are in the base. Without a base, its pages are zeros.
 */

export const BASE = 'ram';
export const PAGE_MAP = 'pages';
export const PACK_PREFIX = 'pack-';

export const PAGE_BYTES = 4096;
export const PACK_PAGES = 8192;
/** A small pack is deflated in frames of this many pages, so that one page can be read without the others. */
export const FRAME_PAGES = 64;

/** The place of a page is one of these two, or a slot in a pack. */
export const IN_BASE = 0;
export const ZEROS = 1;
export const placeOf = (pack: number, slot: number): number => (pack + 1) * PACK_PAGES + slot;
/** -1 for a page that is in no pack. */
export const packOf = (place: number): number => Math.floor(place / PACK_PAGES) - 1;
export const slotOf = (place: number): number => place % PACK_PAGES;

const pack = z.object({
  name: z.string().regex(/^pack-[0-9a-f]+$/),
  pages: z.number().int().max(PACK_PAGES),
  /** Only a deflated pack has this: where each frame ends in its file. */
  frame_ends: z.array(z.number()).optional(),
});
export type Pack = z.infer<typeof pack>;

export interface PageMap {
  packs: Pack[];
  places: Uint32Array;
}

const SLICE_PAGES = 128 * 1024;
const WORD_BYTES = 4;

/** Visits the pages of a memory of any size, and lets other work run meanwhile. */
export async function forEachPage(places: Uint32Array, visit: (place: number, page: number) => void): Promise<void> {
  for (let first = 0; first < places.length; first += SLICE_PAGES) {
    const end = Math.min(first + SLICE_PAGES, places.length);
    for (let page = first; page < end; page++) visit(places[page] ?? IN_BASE, page);
    await nextTurn();
  }
}

export const emptyMap = (memoryBytes: number): PageMap => ({
  packs: [],
  places: new Uint32Array(memoryBytes / PAGE_BYTES),
});

/** The file is deflated. It has each place as the difference from the one before, and then the list of packs as JSON. */
export async function writePageMap(folder: string, { packs, places }: PageMap): Promise<void> {
  const list = Buffer.from(JSON.stringify(packs));
  const bytes = Buffer.allocUnsafe(places.length * WORD_BYTES + list.length);
  const words = new DataView(bytes.buffer, bytes.byteOffset);
  await forEachPage(places, (place, page) => words.setUint32(page * WORD_BYTES, place - (places[page - 1] ?? 0), true));
  list.copy(bytes, places.length * WORD_BYTES);
  await writeFile(join(folder, PAGE_MAP), await promisify(deflate)(bytes, { level: 1 }));
}

export async function readPageMap(folder: string, memoryBytes: number): Promise<PageMap> {
  const { places } = emptyMap(memoryBytes);
  const stored = await readFile(join(folder, PAGE_MAP)).catch(unlessAbsent);
  if (!stored) return { packs: [], places };
  const bytes = await promisify(inflate)(stored, { chunkSize: 1024 ** 2 });
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  await forEachPage(places, (_, page) => {
    places[page] = (places[page - 1] ?? 0) + words.getUint32(page * WORD_BYTES, true);
  });
  return { packs: z.array(pack).parse(JSON.parse(bytes.toString('utf8', places.length * WORD_BYTES))), places };
}
