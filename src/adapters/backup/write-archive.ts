import { createWriteStream } from 'node:fs';
import { open, readlink } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { pack, type Pack } from 'tar-stream';
import { RigyardError } from '../../protocol/errors.js';
import { unlessAbsent } from '../host/files.js';
import { inodeOf, type Member } from './members.js';
import { extentsOf, sparseEntry } from './sparse-entry.js';

const CHUNK_BYTES = 1024 ** 2;

interface Packing {
  /** The first file, by which a reader knows the archive. */
  label: { name: string; text: string };
  members: readonly Member[];
  onBytes: (done: number) => void;
  signal: AbortSignal;
}

async function fill(tar: Pack, { label, members, onBytes }: Packing): Promise<void> {
  const written = new Map<string, string>();
  let done = 0;
  tar.entry({ name: label.name, mode: 0o600 }, label.text);
  for (const { name, path, stats } of members) {
    const header = { name, mode: Number(stats.mode) & 0o777, mtime: stats.mtime };
    const twin = written.get(inodeOf(stats));
    if (stats.isDirectory()) tar.entry({ ...header, type: 'directory' });
    else if (twin) tar.entry({ ...header, type: 'link', linkname: twin });
    else if (stats.isSymbolicLink()) {
      const linkname = await readlink(path).catch(unlessAbsent);
      if (linkname) tar.entry({ ...header, type: 'symlink', linkname });
    } else {
      await using file = await open(path).catch(unlessAbsent);
      if (!file) continue;
      const now = await file.stat();
      const extents = await extentsOf(path, now);
      const sparse = extents && sparseEntry(name, now.size, extents);
      // Of a file that grows meanwhile, the start is taken.
      const taken = extents ?? [{ start: 0, length: now.size }];
      const before = done;
      async function* contents(): AsyncGenerator<Buffer> {
        if (sparse) yield sparse.table;
        for (const { start, length } of taken)
          for (let at = start; file && at < start + length; ) {
            const buffer = Buffer.allocUnsafe(Math.min(start + length - at, CHUNK_BYTES));
            const { bytesRead } = await file.read(buffer, 0, buffer.length, at);
            if (bytesRead === 0) throw new RigyardError('unavailable', `${path} shrank as it was read. Try again.`);
            onBytes(before + (at += bytesRead));
            yield buffer.subarray(0, bytesRead);
          }
      }
      const size = taken.reduce((sum, { length }) => sum + length, sparse?.table.length ?? 0);
      await pipeline(contents(), tar.entry({ ...header, size, pax: sparse?.pax }));
      done += now.size;
      if (stats.nlink > 1) written.set(inodeOf(stats), name);
    }
  }
  tar.finalize();
}

/** Writes a new gzipped tar that only its owner can read. */
export async function writeArchive(path: string, packing: Packing): Promise<void> {
  const tar = pack();
  const file = createWriteStream(path, { flags: 'wx', mode: 0o600, flush: true });
  // Recordings and disks are compressed already, or too large to wait for.
  const writing = pipeline(tar, createGzip({ level: 1, chunkSize: CHUNK_BYTES }), file, { signal: packing.signal });
  fill(tar, packing).catch((error: Error) => tar.destroy(error));
  await writing;
}
