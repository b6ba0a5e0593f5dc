import { existsSync, type Stats } from 'node:fs';
import { link, mkdir, rm, rmdir, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf } from '../../protocol/errors.js';
import { copySparse } from '../host/copy-sparse.js';
import { listFolder, unlessAbsent } from '../host/files.js';
import { digest } from '../images/build-cache.js';

/** In the folder of snapshots. */
export const COPIES = '.copies';
/** Another file system, another user's file, too many links, or a file system that has none. */
const NO_LINK = ['EXDEV', 'EPERM', 'EMLINK', 'ENOTSUP', 'EROFS'];
/** By the path under which the copy will be shared. */
const copying = new Map<string, Promise<unknown>>();

/** Gives whether a hard link could be made. */
export async function tryLink(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
    return true;
  } catch (error) {
    if (NO_LINK.includes(errnoOf(error) ?? '')) return false;
    throw error;
  }
}

/** Hard-links files into the home. A file that cannot be linked there is copied once, and that copy is linked. */
export class SharedCopies {
  private readonly folder: string;

  constructor(snapshotsFolder: string) {
    this.folder = join(snapshotsFolder, COPIES);
  }

  async link(from: string, to: string): Promise<void> {
    if (await tryLink(from, to)) return;
    const source = await stat(from);
    const { atimeMs, mtimeMs } = source;
    const shared = this.copyOf(source);
    const obtain = async (): Promise<void> => {
      if (await tryLink(shared, to).catch(unlessAbsent)) return;
      await copySparse(from, to);
      await utimes(to, atimeMs / 1000, mtimeMs / 1000);
      await mkdir(this.folder, { recursive: true, mode: 0o700 });
      // If the copy cannot be shared, it still serves here.
      await link(to, shared).catch(() => {});
    };
    const turn = (copying.get(shared) ?? Promise.resolve()).then(obtain, obtain);
    copying.set(shared, turn);
    await turn.finally(() => copying.get(shared) === turn && copying.delete(shared));
  }

  /** Whether a file has another link or a copy already. */
  async isShared(path: string): Promise<boolean> {
    const source = await stat(path);
    return source.nlink > 1 || existsSync(this.copyOf(source));
  }

  /** Removes the copies to which nothing else links. */
  async dropUnused(): Promise<void> {
    const names = await listFolder(this.folder);
    for (const path of names.map((name) => join(this.folder, name)))
      if ((await stat(path).catch(unlessAbsent))?.nlink === 1) await rm(path, { force: true });
    // That fails while any is left.
    if (names.length > 0) await rmdir(this.folder).catch(() => {});
  }

  private copyOf({ dev, ino, size, mtimeMs }: Stats): string {
    return join(this.folder, digest(dev, ino, size, mtimeMs));
  }
}
