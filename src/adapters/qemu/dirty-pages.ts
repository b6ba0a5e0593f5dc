import { type FileHandle, open, readFile } from 'node:fs/promises';
import { readRange } from '../host/file-ranges.js';
import { listProcesses, withDescendants } from '../host/process-table.js';
import type { Keeper } from '../machines/keeper.js';
import { PAGE_BYTES } from './pages/page-map.js';
import { type PageWriter, RUN_PAGES } from './pages/page-writer.js';

/** An entry of `pagemap` has 64 bits. These are in its last byte. */
const ENTRY_BYTES = 8;
const PRESENT = 0x80;
const SWAPPED = 0x40;
const OF_FILE = 0x20;
/** How much of the memory is looked up at once, and copied at once. */
const SCAN_BYTES = 256 * 1024 ** 2;
const RUN_BYTES = RUN_PAGES * PAGE_BYTES;
/** Comparing a few clean pages costs less than two more reads. */
const BRIDGED_PAGES = 8;
const COPIERS = 3;
const MAPPING =
  /^([0-9a-f]+)-([0-9a-f]+) rw-p 0+ .*\/ram(?: \(deleted\))?\n(?:.*\n)*?KernelPageSize: +(\d+)(?:.*\n)*?Anonymous: +(\d+)/m;

/** The spans of pages that the process has written, as [first, end). */
function* dirtyRuns(entries: Buffer, maxPages: number): Generator<[number, number]> {
  let run: [number, number] | undefined;
  for (let page = 0; page < entries.length / ENTRY_BYTES; page++) {
    const flags = entries[(page + 1) * ENTRY_BYTES - 1] ?? 0;
    if (!(flags & (PRESENT | SWAPPED)) || flags & OF_FILE) continue;
    if (run && page - run[1] <= BRIDGED_PAGES && page - run[0] < maxPages) run[1] = page + 1;
    else {
      if (run) yield run;
      run = [page, page + 1];
    }
  }
  if (run) yield run;
}

/** What a guest has written to its memory, which its QEMU maps copy-on-write. Linux shows that under /proc. */
export class DirtyPages {
  private constructor(
    private readonly files: Record<'pagemap' | 'mem', FileHandle>,
    readonly mapping: { start: number; bytes: number; pageBytes: number; dirtyBytes: number },
  ) {}

  /** Undefined on a host that does not let this user read them. */
  static async of(keeper: Keeper, memoryBytes: number): Promise<DirtyPages | undefined> {
    if (process.platform !== 'linux') return undefined;
    const table = listProcesses();
    const qemu = withDescendants(await keeper.processes(table), table).find((each) =>
      /^[^\0]*qemu[^\0/]*\0-nodefaults\0/.test(each.commandLine()),
    );
    if (!qemu) return undefined;
    let mem: FileHandle | undefined;
    try {
      const [, from, to, pageKb, dirtyKb] = MAPPING.exec(await readFile(`/proc/${qemu.pid}/smaps`, 'utf8')) ?? [];
      const start = Number(`0x${from}`);
      if (Number(`0x${to}`) - start !== memoryBytes) return undefined;
      mem = await open(`/proc/${qemu.pid}/mem`);
      const mapping = {
        start,
        bytes: memoryBytes,
        pageBytes: Number(pageKb) * 1024,
        dirtyBytes: Number(dirtyKb) * 1024,
      };
      return new DirtyPages({ mem, pagemap: await open(`/proc/${qemu.pid}/pagemap`) }, mapping);
    } catch {
      await mem?.close();
      return undefined;
    }
  }

  /** The guest must be stopped. */
  async copyTo(writer: PageWriter, signal: AbortSignal): Promise<void> {
    const { start, bytes, pageBytes } = this.mapping;
    const buffers = Array.from({ length: COPIERS }, () => Buffer.allocUnsafeSlow(RUN_BYTES));
    for (let offset = 0; offset < bytes; offset += SCAN_BYTES) {
      const entries = Buffer.alloc((Math.min(SCAN_BYTES, bytes - offset) / pageBytes) * ENTRY_BYTES);
      await readRange(this.files.pagemap, entries, ((start + offset) / pageBytes) * ENTRY_BYTES);
      // The copiers share the generator, so one that fails ends it for all.
      const runs = dirtyRuns(entries, RUN_BYTES / pageBytes);
      const copier = async (buffer: Buffer): Promise<void> => {
        for (const [first, end] of runs) {
          signal.throwIfAborted();
          const at = offset + first * pageBytes;
          const pages = await readRange(this.files.mem, buffer.subarray(0, (end - first) * pageBytes), start + at);
          await writer.add(at / PAGE_BYTES, pages, signal);
        }
      };
      const failed = (await Promise.allSettled(buffers.map(copier))).find(({ status }) => status === 'rejected');
      if (failed?.status === 'rejected') throw failed.reason;
    }
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.files).map((file) => file.close()));
  }
}
