import { open, readlink } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { messageOf, RigyardError } from '../../../plugin/index.js';
import { blobHash, contentState, READ_PLAIN_FILE } from '../../../plugin/project.js';
import type { Entry } from './folder-scan.js';

/** Gives the state of what it sent. */
async function addEntry(pack: tar.Pack, { name, source, stats }: Entry, date?: Date): Promise<string> {
  const header = {
    name,
    mode: stats.mode & 0o777,
    mtime: date ?? new Date(Math.max(0, stats.mtimeMs)),
    uid: 0,
    gid: 0,
  };
  if (stats.isDirectory()) {
    pack.entry({ ...header, type: 'directory' });
    return 'folder';
  }
  if (stats.isSymbolicLink()) {
    const linkname = await readlink(source);
    pack.entry({ ...header, type: 'symlink', linkname });
    return `l:${linkname}`;
  }

  await using file = await open(source, READ_PLAIN_FILE);
  const { size } = await file.stat();
  const hash = blobHash(size);
  async function* body(): AsyncGenerator<Buffer> {
    for await (const bytes of size === 0 ? [] : file.createReadStream({ end: size - 1, autoClose: false })) {
      hash.update(bytes);
      yield bytes;
    }
  }
  await pipeline(body, pack.entry({ ...header, size }));
  return contentState(stats, hash);
}

/** The entries as a tar, read from disk at the pace of its reader, and not before. With a `date`, all are of that date. */
export async function* tarOf(
  entries: readonly Entry[],
  sent?: (entry: Entry, state: string) => void,
  date?: Date,
): AsyncIterable<Buffer> {
  const pack = tar.pack();
  const fill = async (): Promise<void> => {
    for (const entry of entries) {
      const state = await addEntry(pack, entry, date).catch((error: unknown) => {
        throw new RigyardError('action_failed', `worktree: ${entry.name} could not be copied: ${messageOf(error)}`);
      });
      sent?.(entry, state);
    }
    pack.finalize();
  };
  fill().catch((error: Error) => pack.destroy(error));
  yield* pack as AsyncIterable<Buffer>;
}
