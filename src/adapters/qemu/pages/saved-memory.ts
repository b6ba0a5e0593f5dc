import { existsSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inflate } from 'node:zlib';
import { readRange, writeRange } from '../../host/file-ranges.js';
import {
  BASE,
  FRAME_PAGES,
  forEachPage,
  IN_BASE,
  type Pack,
  PAGE_BYTES,
  type PageMap,
  packOf,
  slotOf,
  ZEROS,
} from './page-map.js';

const FRAME_BYTES = FRAME_PAGES * PAGE_BYTES;
/** Pages are read in the guest's order, which is also that of each pack. So a frame or two of each pack is enough. */
const KEPT_FRAMES = 96;
/** How many pages of a pack are unpacked at once. */
const UNPACKED_PAGES = 4 * FRAME_PAGES;
const UNPACKERS = 3;

/** The spans of `values` in which each follows the one before, as [first, end). */
function* spansOf(values: ArrayLike<number>, follows: (a: number, b: number) => boolean): Generator<[number, number]> {
  for (let first = 0, end = 1; first < values.length; first = end++) {
    while (end < values.length && follows(values[end - 1] ?? 0, values[end] ?? 0)) end++;
    yield [first, end];
  }
}

const isNextPlace = (before: number, place: number): boolean =>
  packOf(before) < 0 ? place === before : place === before + 1 && slotOf(place) > 0;

/** Reads the pages of a snapshot's memory. */
export class SavedMemory implements AsyncDisposable {
  private readonly files = new Map<string, Promise<FileHandle>>();
  private readonly frames = new Map<string, Promise<Buffer>>();
  private readonly hasBase: boolean;

  constructor(
    readonly folder: string,
    readonly map: PageMap,
  ) {
    this.hasBase = existsSync(join(folder, BASE));
  }

  /** Fills the buffer with the pages from `first` on. */
  async read(first: number, into: Buffer): Promise<Buffer> {
    const places = this.map.places.subarray(first, first + into.length / PAGE_BYTES);
    const reads = Array.from(spansOf(places, isNextPlace), async ([from, to]) => {
      const place = places[from] ?? ZEROS;
      const part = into.subarray(from * PAGE_BYTES, to * PAGE_BYTES);
      const pack = this.map.packs[packOf(place)];
      if (pack) await this.readSlots(pack, slotOf(place), part);
      else if (place === IN_BASE && this.hasBase)
        await readRange(await this.file(BASE), part, (first + from) * PAGE_BYTES);
      else part.fill(0);
    });
    await Promise.all(reads);
    return into;
  }

  /** Writes the pages that are not in the base over a copy of the base. */
  async patch(copy: FileHandle, signal: AbortSignal): Promise<void> {
    const { packs, places } = this.map;
    const owners = packs.map(({ pages }) => new Int32Array(pages).fill(-1));
    const zeroed: number[] = [];
    await forEachPage(places, (place, page) => {
      const ofPack = place > ZEROS && owners[packOf(place)];
      if (ofPack) ofPack[slotOf(place)] = page;
      else if (place === ZEROS) zeroed.push(page);
    });

    function* pieces(): Generator<{ pages: ArrayLike<number>; pack?: Pack; slot: number }> {
      for (const [index, pages] of owners.entries())
        for (let slot = 0; slot < pages.length; slot += UNPACKED_PAGES)
          yield { pages: pages.subarray(slot, slot + UNPACKED_PAGES), pack: packs[index], slot };
      for (let slot = 0; slot < zeroed.length; slot += UNPACKED_PAGES)
        yield { pages: zeroed.slice(slot, slot + UNPACKED_PAGES), slot };
    }
    // The unpackers share the generator, so one that fails ends it for all.
    const left = pieces();
    const unpack = async (): Promise<void> => {
      const buffer = Buffer.allocUnsafeSlow(UNPACKED_PAGES * PAGE_BYTES);
      for (const { pages, pack, slot } of left) {
        signal.throwIfAborted();
        const spans = [...spansOf(pages, (a, b) => a >= 0 && b === a + 1)].filter(([from]) => pages[from] !== -1);
        const part = (from: number, to: number): Buffer => buffer.subarray(from * PAGE_BYTES, to * PAGE_BYTES);
        const first = spans[0]?.[0] ?? 0;
        if (pack) await this.readSlots(pack, slot + first, part(first, spans.at(-1)?.[1] ?? 0));
        else buffer.fill(0);
        await Promise.all(spans.map(([from, to]) => writeRange(copy, part(from, to), (pages[from] ?? 0) * PAGE_BYTES)));
      }
    };
    await Promise.all(Array.from({ length: UNPACKERS }, unpack));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([...this.files.values()].map(async (file) => (await file).close()));
  }

  private async readSlots(pack: Pack, slot: number, into: Buffer): Promise<void> {
    const start = slot * PAGE_BYTES;
    if (!pack.frame_ends) {
      await readRange(await this.file(pack.name), into, start);
      return;
    }
    for (let done = 0; done < into.length; ) {
      const frame = await this.frame(pack, Math.floor((start + done) / FRAME_BYTES));
      const copied = frame.copy(into, done, (start + done) % FRAME_BYTES);
      if (copied === 0) throw new Error(`${pack.name} has fewer pages than it should.`);
      done += copied;
    }
  }

  private frame({ name, frame_ends = [] }: Pack, index: number): Promise<Buffer> {
    const load = async (): Promise<Buffer> => {
      const start = frame_ends[index - 1] ?? 0;
      const stored = await readRange(
        await this.file(name),
        Buffer.allocUnsafe((frame_ends[index] ?? 0) - start),
        start,
      );
      // With a byte to spare, zlib needs only one round.
      return promisify(inflate)(stored, { chunkSize: FRAME_BYTES + 1 });
    };
    const key = `${name} ${index}`;
    const frame = this.frames.get(key) ?? load();
    this.frames.delete(key);
    this.frames.set(key, frame);
    const [oldest = ''] = this.frames.keys();
    if (this.frames.size > KEPT_FRAMES) this.frames.delete(oldest);
    return frame;
  }

  private file(name: string): Promise<FileHandle> {
    const file = this.files.get(name) ?? open(join(this.folder, name));
    this.files.set(name, file);
    return file;
  }
}
