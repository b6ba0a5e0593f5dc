import { existsSync } from 'node:fs';
import { link, mkdir, open, readdir, rename, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { SnapshotCarrier } from '../../actors/lasting/snapshot-carrier.js';
import type { BlobStore } from '../../events/store/store.js';
import { removeTree } from '../../plugin/remove-tree.js';
import { fsync } from '../host/files.js';

const CHUNK_BYTES = 8 * 1024 ** 2;
/** Zeros are left as holes in blocks of this size. */
const HOLE_BYTES = 64 * 1024;
const ZEROS = Buffer.alloc(CHUNK_BYTES);
const CHUNKS_AT_ONCE = 3;
const BLOCK_BYTES = 512;
/** In the folder of the snapshots, where they are put together. */
const ARRIVING = '.arriving';

const listedFile = z.object({
  /** Tells it from every other file of its host. */
  key: z.string(),
  /** All its names, from the folder of the snapshots. */
  paths: z.array(z.string().regex(/^snap_[0-9a-f]+(\/\w[\w.+-]*)+$/)).nonempty(),
  size: z.number(),
  stored_bytes: z.number(),
  mtime_ms: z.number(),
  /** A chunk of zeros is left out. */
  chunks: z.array(z.object({ at: z.number(), hash: z.string() })).optional(),
});
type ListedFile = z.infer<typeof listedFile>;

const isZero = (bytes: Buffer): boolean => bytes.equals(ZEROS.subarray(0, bytes.length));
const snapshotOf = (path: string): string => path.slice(0, path.indexOf('/'));

async function put(outbox: BlobStore, bytes: Buffer): Promise<string> {
  return outbox.put(await promisify(gzip)(bytes, { level: 1 }));
}

async function get(outbox: BlobStore, hash: string): Promise<Buffer> {
  const bytes = await outbox.get(hash);
  if (!bytes) throw new Error('A part of the snapshot is missing from the blob store.');
  return promisify(gunzip)(bytes);
}

/** Waits for all the work to stop, even after a failure, since it uses an open file. */
async function eachChunk<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const inTurn = pLimit(CHUNKS_AT_ONCE);
  let hasFailed = false;
  const working = items.map((item) =>
    inTurn(async () => {
      if (hasFailed) throw new Error('Another chunk has failed.');
      return work(item).catch((error: unknown) => {
        hasFailed = true;
        throw error;
      });
    }),
  );
  return Promise.all(working).finally(() => Promise.allSettled(working));
}

async function upload(
  path: string,
  size: number,
  outbox: BlobStore,
  signal: AbortSignal,
): Promise<ListedFile['chunks']> {
  await using file = await open(path);
  const offsets = Array.from({ length: Math.ceil(size / CHUNK_BYTES) }, (_, index) => index * CHUNK_BYTES);
  const chunks = await eachChunk(offsets, async (at) => {
    signal.throwIfAborted();
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(CHUNK_BYTES), 0, CHUNK_BYTES, at);
    const bytes = buffer.subarray(0, bytesRead);
    return isZero(bytes) ? [] : [{ at, hash: await put(outbox, bytes) }];
  });
  return chunks.flat();
}

async function download(path: string, { size, mtime_ms, chunks }: ListedFile, outbox: BlobStore): Promise<void> {
  if (!chunks) throw new Error('A file that this host had is gone meanwhile.');
  await using file = await open(path, 'wx');
  await file.truncate(size);
  await eachChunk(chunks, async ({ at, hash }) => {
    const bytes = await get(outbox, hash);
    for (let from = 0; from < bytes.length; ) {
      const block = bytes.subarray(from, from + HOLE_BYTES);
      from += isZero(block) ? block.length : (await file.write(block, 0, block.length, at + from)).bytesWritten;
    }
  });
  await file.utimes(new Date(), mtime_ms / 1000);
  await file.sync();
}

/** Copies each file once, however many snapshots and rigs share it, and links it as it was linked. */
export class SnapshotTransit implements SnapshotCarrier {
  private readonly inTurn = pLimit(1);
  /** The names of the files that this server has received, by their keys. */
  private readonly received = new Map<string, string[]>();

  constructor(
    private readonly root: string,
    private readonly host: string,
    readonly outboxOf: SnapshotCarrier['outboxOf'],
  ) {}

  async send(
    ids: readonly string[],
    wanted: readonly string[],
    outbox: BlobStore,
    signal: AbortSignal,
  ): Promise<string> {
    const files = await this.filesOf(ids);
    const keys = new Set(wanted);
    for (const file of files)
      if (keys.has(file.key))
        file.chunks = await upload(join(this.root, file.paths[0] ?? ''), file.size, outbox, signal);
    return put(outbox, Buffer.from(JSON.stringify(files)));
  }

  async wantedOf(list: string, outbox: BlobStore): Promise<{ files: string[]; bytes: number }> {
    const wanted = (await this.read(list, outbox)).filter((file) => !this.copyOf(file));
    // An image that a snapshot holds is in a folder, and is not counted as part of it.
    const counted = wanted.filter(({ paths }) => paths.some((path) => path.split('/').length === 2));
    return { files: wanted.map(({ key }) => key), bytes: counted.reduce((sum, file) => sum + file.stored_bytes, 0) };
  }

  receive(list: string, outbox: BlobStore): Promise<void> {
    return this.inTurn(async () => {
      const files = await this.read(list, outbox);
      const arriving = join(this.root, ARRIVING);
      await removeTree(arriving);
      await using _removed = { [Symbol.asyncDispose]: () => removeTree(arriving) };
      const folders = new Set(files.flatMap(({ paths }) => paths.map((path) => dirname(join(arriving, path)))));
      for (const folder of folders) await mkdir(folder, { recursive: true, mode: 0o700 });
      for (const file of files) {
        const [first = '', ...others] = file.paths.map((path) => join(arriving, path));
        const copy = this.copyOf(file);
        await (copy ? link(copy, first) : download(first, file, outbox));
        for (const other of others) await link(first, other);
      }
      for (const folder of new Set([...folders, ...[...folders].map((each) => dirname(each))])) await fsync(folder);
      for (const id of new Set(files.flatMap(({ paths }) => paths.map(snapshotOf))))
        if (!existsSync(join(this.root, id))) await rename(join(arriving, id), join(this.root, id));
      for (const folder of [this.root, dirname(this.root)]) await fsync(folder);
      for (const { key, paths } of files) this.received.set(key, [...paths, ...(this.received.get(key) ?? [])]);
    });
  }

  private copyOf({ key, paths }: ListedFile): string | undefined {
    return [...paths, ...(this.received.get(key) ?? [])].map((path) => join(this.root, path)).find(existsSync);
  }

  private async read(list: string, outbox: BlobStore): Promise<ListedFile[]> {
    return z.array(listedFile).parse(JSON.parse((await get(outbox, list)).toString()));
  }

  private async filesOf(ids: readonly string[]): Promise<ListedFile[]> {
    const files = new Map<string, ListedFile>();
    for (const id of new Set(ids))
      for (const entry of await readdir(join(this.root, id), { recursive: true, withFileTypes: true })) {
        const path = relative(this.root, join(entry.parentPath, entry.name));
        if (!entry.isFile() || path.includes('/.')) continue;
        const { ino, size, blocks, mtimeMs } = await stat(join(this.root, path));
        const key = [this.host, ino, size, mtimeMs].join(' ');
        if (!files.get(key)?.paths.push(path))
          files.set(key, { key, paths: [path], size, stored_bytes: blocks * BLOCK_BYTES, mtime_ms: mtimeMs });
      }
    return [...files.values()];
  }
}
