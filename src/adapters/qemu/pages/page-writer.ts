import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { writePack, type WrittenPack } from './pack-file.js';
import {
  FRAME_PAGES,
  forEachPage,
  PACK_PAGES,
  type Pack,
  PAGE_BYTES,
  packOf,
  placeOf,
  slotOf,
  writePageMap,
  ZEROS,
} from './page-map.js';
import type { SavedMemory } from './saved-memory.js';

/** The most pages that `add` takes at once. */
export const RUN_PAGES = 256;
/** Beyond this many packs, the smallest are merged. */
export const MAX_PACKS = 32;
/** A pack of which a smaller share is still in use is dropped, once that share has moved to a new pack. */
const LEAST_LIVE_SHARE = 1 / 4;
/** A save moves as many old pages as it has new ones, or else this many. */
const LEAST_MOVED_PAGES = 1024;
const FRAMES_PER_PACK = PACK_PAGES / FRAME_PAGES;
const ZERO_PAGE = Buffer.alloc(PAGE_BYTES);

interface Options {
  /** Whether to take the time to deflate a small change. */
  deflates: boolean;
  /** Hears the size of each new pack, and throws if there is no room for it. */
  charge: (bytes: number) => void;
}

/** Stores a memory by its difference from a parent, whose base and packs are already linked into the new folder. */
export class PageWriter {
  /** The checksums of the new packs, by name. */
  readonly sums: Record<string, { crc: number }> = {};
  private readonly places: Uint32Array;
  private readonly packs: Pack[];
  private readonly spareBuffers: Buffer[] = [];
  /** The new pages that are in no file yet. */
  private readonly frames: Buffer[] = [];
  private newPages = 0;
  private writing: Promise<void> = Promise.resolve();

  constructor(
    private readonly parent: SavedMemory,
    private readonly options: Options,
  ) {
    this.places = parent.map.places.slice();
    this.packs = [...parent.map.packs];
  }

  /**
   * Takes the contents of the pages from `first` on. A page that is never added stays as the parent has it. A page may be
   * added again, once the earlier call has ended.
   */
  async add(first: number, pages: Buffer, signal: AbortSignal): Promise<void> {
    const buffer = this.spareBuffers.pop() ?? Buffer.allocUnsafeSlow(RUN_PAGES * PAGE_BYTES);
    const before = await this.parent.read(first, buffer.subarray(0, pages.length));
    const inherited = this.parent.map.places;
    if (before.equals(pages)) this.places.set(inherited.subarray(first, first + pages.length / PAGE_BYTES), first);
    else
      for (let at = 0, page = first; at < pages.length; at += PAGE_BYTES, page++) {
        const end = at + PAGE_BYTES;
        if (before.compare(pages, at, end, at, end) === 0) this.places[page] = inherited[page] ?? ZEROS;
        else this.places[page] = ZERO_PAGE.compare(pages, at, end) === 0 ? ZEROS : this.append(pages, at);
      }
    this.spareBuffers.push(buffer);
    await this.writeFullPacks(signal);
  }

  /** Writes the last pack and the page map, and unlinks the packs that are no longer used. */
  async finish(signal: AbortSignal): Promise<void> {
    const { folder } = this.parent;
    await this.emptySparsePacks(signal);
    await this.writing;
    if (this.frames.length > 0) {
      const lastBytes = (((this.newPages - 1) % FRAME_PAGES) + 1) * PAGE_BYTES;
      const frames = this.frames.map((frame, at, all) => (at < all.length - 1 ? frame : frame.subarray(0, lastBytes)));
      const deflates = this.options.deflates && this.newPages < PACK_PAGES;
      this.note(await writePack(folder, frames, { deflates, signal }));
    }

    const live = await this.countLivePages();
    const packs = this.packs.filter((_, index) => live[index]);
    const indexes = this.packs.map((pack) => packs.indexOf(pack));
    await forEachPage(this.places, (place, page) => {
      if (place > ZEROS) this.places[page] = placeOf(indexes[packOf(place)] ?? 0, slotOf(place));
    });
    await writePageMap(folder, { packs, places: this.places });
    await Promise.all(this.packs.filter((_, index) => !live[index]).map(({ name }) => rm(join(folder, name))));
  }

  /** Resolves when no pack is being written. */
  async settled(): Promise<void> {
    await this.writing.catch(() => {});
  }

  /** Gives the page's place. */
  private append(source: Buffer, at: number): number {
    const inFrame = this.newPages % FRAME_PAGES;
    if (inFrame === 0) this.frames.push(Buffer.allocUnsafeSlow(FRAME_PAGES * PAGE_BYTES));
    source.copy(this.frames.at(-1) ?? Buffer.alloc(0), inFrame * PAGE_BYTES, at, at + PAGE_BYTES);
    return placeOf(this.parent.map.packs.length, this.newPages++);
  }

  /** One pack is written while the next fills. */
  private async writeFullPacks(signal: AbortSignal): Promise<void> {
    if (this.frames.length <= FRAMES_PER_PACK) return;
    const frames = this.frames.splice(0, FRAMES_PER_PACK);
    const earlier = this.writing;
    this.writing = earlier.then(async () =>
      this.note(await writePack(this.parent.folder, frames, { deflates: false, signal })),
    );
    // The next pack or `finish` reports a failure.
    void this.settled();
    await earlier;
  }

  private note({ pack, bytes, crc }: WrittenPack): void {
    this.packs.push(pack);
    this.sums[pack.name] = { crc };
    this.options.charge(bytes);
  }

  /** For each pack, how many of its pages are in use. */
  private async countLivePages(): Promise<number[]> {
    const live: number[] = [];
    await forEachPage(this.places, (place) => {
      if (place > ZEROS) live[packOf(place)] = (live[packOf(place)] ?? 0) + 1;
    });
    return live;
  }

  /** Moves the pages out of old packs that are mostly unused or too many, so that neither grows with the number of saves. */
  private async emptySparsePacks(signal: AbortSignal): Promise<void> {
    const live = await this.countLivePages();
    const used = this.parent.map.packs
      .map(({ pages }, index) => ({ index, pages, live: live[index] ?? 0 }))
      .filter((each) => each.live > 0)
      .sort((a, b) => a.live - b.live);
    const emptied = new Set<number>();
    let allowance = Math.max(LEAST_MOVED_PAGES, this.newPages);
    for (const each of used) {
      const isUnwanted = each.live < LEAST_LIVE_SHARE * each.pages || used.length - emptied.size >= MAX_PACKS;
      if (!isUnwanted || each.live > allowance) continue;
      allowance -= each.live;
      emptied.add(each.index);
    }
    if (emptied.size === 0) return;

    const moving: number[] = [];
    await forEachPage(this.places, (place, page) => {
      if (place > ZEROS && emptied.has(packOf(place))) moving.push(page);
    });
    for (let done = 0; done < moving.length; done += RUN_PAGES) {
      signal.throwIfAborted();
      const move = async (page: number): Promise<[number, Buffer]> => [
        page,
        await this.parent.read(page, Buffer.allocUnsafe(PAGE_BYTES)),
      ];
      for (const [page, bytes] of await Promise.all(moving.slice(done, done + RUN_PAGES).map(move)))
        this.places[page] = this.append(bytes, 0);
      await this.writeFullPacks(signal);
    }
  }
}
