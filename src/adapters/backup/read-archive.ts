import { createReadStream } from 'node:fs';
import { link, mkdir, open, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract, type Header } from 'tar-stream';
import { buffer } from 'node:stream/consumers';
import { errnoOf } from '../../protocol/errors.js';
import { writeRange } from '../host/file-ranges.js';
import { placedParts, sparseSizeOf } from './sparse-entry.js';

const CHUNK_BYTES = 64 * 1024;
const ZEROS = Buffer.alloc(CHUNK_BYTES);
const LABEL_BYTES = 64 * 1024;

/** The file is damaged, or `writeArchive` did not make it. */
export class DamagedArchive extends Error {}

interface Unpacking {
  folder: string;
  /** Gets the first file before anything is written, and throws to refuse the archive. */
  onLabel: (name: string, text: string) => void;
  onBytes: (read: number) => void;
  signal: AbortSignal;
}

function within(folder: string, name: string): string {
  const parts = name.replace(/\/$/, '').split('/');
  if (parts.some((part) => ['', '.', '..'].includes(part))) throw new DamagedArchive(`it holds the path ${name}`);
  return join(folder, ...parts);
}

async function* inOrder(parts: AsyncIterable<Buffer>): AsyncGenerator<[bytes: Buffer, position: number]> {
  let position = 0;
  for await (const part of parts) {
    yield [part, position];
    position += part.length;
  }
}

/** A run of zeros becomes a hole, as it was in a saved machine's memory. */
async function writeSparse(
  path: string,
  { mode, mtime, size, pax }: Header,
  parts: AsyncIterable<Buffer>,
): Promise<void> {
  await using file = await open(path, 'wx', mode & 0o777);
  const sparseSize = sparseSizeOf(pax);
  for await (const [part, position] of sparseSize === undefined ? inOrder(parts) : placedParts(parts))
    if (!part.equals(ZEROS.subarray(0, part.length))) await writeRange(file, part, position);
  await file.truncate(sparseSize ?? size);
  // A recording's age is that of its file.
  await file.utimes(mtime, mtime);
  await file.sync();
}

type Entries = AsyncIterable<AsyncIterable<Buffer> & { header: Header; resume(): void }>;

async function unpack(entries: Entries, { folder, onLabel }: Unpacking): Promise<void> {
  const links: [target: string, path: string][] = [];
  let isLabelled = false;
  for await (const entry of entries) {
    const { name, type, linkname, size } = entry.header;
    if (!isLabelled) {
      onLabel(name, size <= LABEL_BYTES ? String(await buffer(entry)) : '');
      isLabelled = true;
      continue;
    }
    const path = within(folder, name);
    await mkdir(type === 'directory' ? path : dirname(path), { recursive: true, mode: 0o700 });
    if (type === 'file') await writeSparse(path, entry.header, entry);
    else if (type === 'link') await link(within(folder, linkname ?? ''), path);
    else if (type === 'symlink') links.push([linkname ?? '', path]);
    entry.resume();
  }
  if (!isLabelled) onLabel('', '');
  // Last, so that nothing is written through one.
  for (const [target, path] of links) await symlink(target, path);
}

/** Unpacks into an empty folder. Only when it resolves is the archive known to be whole: its checksum comes last. */
export async function readArchive(path: string, unpacking: Unpacking): Promise<void> {
  const source = createReadStream(path);
  const tar = extract();
  source.on('data', () => unpacking.onBytes(source.bytesRead));
  let refusal: unknown;
  const reading = pipeline(source, createGunzip({ chunkSize: CHUNK_BYTES }), tar, { signal: unpacking.signal });
  const writing = unpack(tar as Entries, unpacking).catch((error: Error) => {
    refusal = error;
    tar.destroy(error);
  });
  const [read] = await Promise.allSettled([reading, writing]);
  unpacking.signal.throwIfAborted();
  const causes = [read.status === 'rejected' ? read.reason : undefined, refusal];
  if (causes.some((cause) => errnoOf(cause) === 'Z_BUF_ERROR')) throw new DamagedArchive('it is cut short');
  if (causes.some((cause) => errnoOf(cause) === 'Z_DATA_ERROR' || /invalid tar|end of data/i.test(String(cause))))
    throw new DamagedArchive('its bytes have changed');
  const cause = refusal ?? causes[0];
  if (cause) throw cause;
}
