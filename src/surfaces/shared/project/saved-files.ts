import type { Stats } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import {
  blobHash,
  contentState,
  fileState,
  joinPath,
  lookAt,
  parentOf,
  READ_PLAIN_FILE,
  type SavedFile,
} from '../../../plugin/project.js';
import type { FolderScan } from './folder-scan.js';

/** More than this is quicker as a whole sync. */
const MAX_PATHS = 500;
const MAX_BYTES = 8 * 1024 ** 2;
/** These change what else is copied. */
const RULES = ['.git', '.gitignore'];
const FILE = 'file';

/** A folder that was made anew has no watch, so each folder is a kind of its own. */
const kindOf = (stats: Stats): string =>
  stats.isDirectory() ? `${stats.ino} ${stats.birthtimeMs} ${stats.mode}` : FILE;

/** Tells what has become of a few paths since a scan, at a cost that does not grow with the folder. */
export class SavedFiles {
  /** The kind of each path that is copied. */
  private readonly known: Map<string, string>;

  constructor(
    private readonly folder: string,
    private readonly scan: FolderScan,
    private readonly onFolder: (name: string) => void,
  ) {
    this.known = new Map(scan.entries.map(({ name, stats }) => [name, kindOf(stats)]));
  }

  /** An editor may move a file away, or empty it, before it writes the new text. */
  isMidSave(name: string): boolean {
    return this.known.get(name) === FILE && !lookAt(join(this.folder, name))?.size;
  }

  /** Undefined if only a new scan can tell. */
  async among(names: string[]): Promise<SavedFile[] | undefined> {
    const saved: SavedFile[] = [];
    let room = MAX_BYTES;
    for (let level = names, count = 0; level.length > 0; ) {
      if ((count += level.length) > MAX_PATHS || level.some((name) => RULES.includes(basename(name)))) return undefined;
      const ignored = await this.scan.noteIgnored(level.filter((name) => !this.known.has(name)));
      const below: string[] = [];
      for (const name of level.toSorted()) {
        const was = this.known.get(name);
        const stats = await this.scan.judgeAgain(name);
        const isInCopy = parentOf(name) === '' || this.known.has(parentOf(name));
        // A file that came and went is sent as removed, since a whole sync may have copied it in between.
        if (was === undefined && (typeof stats === 'string' || (!stats && (ignored.has(name) || !isInCopy)))) continue;
        if (typeof stats === 'string' || !isInCopy) return undefined;
        if (was !== undefined && was !== FILE) {
          if (stats && was === kindOf(stats)) continue;
          return undefined;
        }
        if (stats?.isFile() && (room -= stats.size) < 0) return undefined;
        const file = stats ? await this.read(name, stats) : { path: name, state: null };
        if (!file) continue;
        saved.push(file);
        if (stats) this.known.set(name, kindOf(stats));
        else this.known.delete(name);
        if (!stats?.isDirectory()) continue;
        this.onFolder(name);
        for (const child of await readdir(join(this.folder, name))) below.push(joinPath(name, child));
      }
      level = below;
    }
    return saved;
  }

  /** Undefined if it has changed since it was judged, and so may now hold a secret. That change has its own event. */
  private async read(path: string, stats: Stats): Promise<SavedFile | undefined> {
    const source = join(this.folder, path);
    const mode = stats.mode & 0o777;
    if (!stats.isFile()) return { path, state: await fileState(source, stats), mode };
    const bytes = await readFile(source, { flag: READ_PLAIN_FILE }).catch(() => undefined);
    if (bytes?.length !== stats.size || lookAt(source)?.ctimeMs !== stats.ctimeMs) return undefined;
    return {
      path,
      state: contentState(stats, blobHash(bytes.length).update(bytes)),
      mode,
      base64: bytes.toString('base64'),
    };
  }
}
