import { constants } from 'node:fs';
import { open, readlink } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { messageOf, RigyardError } from '../../../protocol/errors.js';
import type { Entry } from './survey.js';

async function addEntry(pack: tar.Pack, { name, source, stats }: Entry): Promise<void> {
  const header = { name, mode: stats.mode & 0o777, mtime: new Date(Math.max(0, stats.mtimeMs)), uid: 0, gid: 0 };
  if (stats.isDirectory()) return void pack.entry({ ...header, type: 'directory' });
  if (stats.isSymbolicLink()) return void pack.entry({ ...header, type: 'symlink', linkname: await readlink(source) });

  // It may have been swapped for a link since the survey.
  const file = await open(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const { size } = await file.stat();
    const body = size === 0 ? [] : file.createReadStream({ end: size - 1, autoClose: false });
    await pipeline(body, pack.entry({ ...header, size }));
  } finally {
    await file.close();
  }
}

/** The entries as a tar, read from disk at the pace of its reader. */
export function tarOf(entries: readonly Entry[]): AsyncIterable<Buffer> {
  const pack = tar.pack();
  const fill = async (): Promise<void> => {
    for (const entry of entries) {
      await addEntry(pack, entry).catch((error: unknown) => {
        throw new RigyardError('action_failed', `worktree: ${entry.name} could not be copied: ${messageOf(error)}`);
      });
    }
    pack.finalize();
  };
  fill().catch((error: Error) => pack.destroy(error));
  return pack as AsyncIterable<Buffer>;
}
