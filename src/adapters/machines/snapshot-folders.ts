import { existsSync } from 'node:fs';
import { mkdir, readdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { SnapshotStore } from '../../actors/host/machine.js';
import { removeTree } from '../../plugin/remove-tree.js';
import { flushTree, fsync, listFolder } from '../host/files.js';
import type { SharedCopies } from './shared-copies.js';
import { findDamage, readSums, SUMS } from './snapshot-sums.js';

const ID = /^snap_[0-9a-f]+$/;
const BLOCK_BYTES = 512;
/** Marks a snapshot that is restored only just after it was saved. */
const USED_AT_ONCE = 'used-at-once';
const SMALL_BYTES = 4 * 1024 ** 2;

/** What a file takes of the disk, which its holes do not. */
export async function storedBytes(path: string): Promise<number> {
  return (await stat(path)).blocks * BLOCK_BYTES;
}

/** One folder for each snapshot. What several share is hard-linked, so each is whole by itself. */
export class SnapshotFolders implements SnapshotStore {
  private readonly checks = new Map<string, Promise<string[]>>();
  /** The sizes of the files of finished snapshots, by inode. */
  private readonly sizes = new Map<string, Map<bigint, number>>();

  /** `holdParts` puts into a snapshot's folder what that needs from the cache. */
  constructor(
    private readonly root: string,
    readonly copies: SharedCopies,
    private readonly holdParts: (folder: string) => Promise<void>,
  ) {}

  folderOf(id: string): string {
    if (!ID.test(id)) throw new Error(`"${id}" is not the id of a snapshot.`);
    return join(this.root, id);
  }

  async create(id: string, { usedAtOnce = false } = {}): Promise<string> {
    const folder = this.folderOf(id);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    if (usedAtOnce) await writeFile(join(folder, USED_AT_ONCE), '');
    return folder;
  }

  async list(): Promise<string[]> {
    return (await listFolder(this.root)).filter((name) => ID.test(name));
  }

  async bytes(ids?: readonly string[]): Promise<number> {
    const present = new Set(await this.list());
    for (const id of this.sizes.keys()) if (!present.has(id)) this.sizes.delete(id);
    const counted = new Set<bigint>();
    let total = 0;
    for (const id of ids ?? present)
      for (const [inode, bytes] of this.sizes.get(id) ?? (await this.measure(id))) {
        if (!counted.has(inode)) total += bytes;
        counted.add(inode);
      }
    return total;
  }

  /**
   * The files of a snapshot that have changed. Rigs that start from it at once share one reading. With `isHurried`, a large
   * file is read only if it seems to have been touched.
   */
  damageIn(id: string, isHurried: boolean): Promise<string[]> {
    const folder = this.folderOf(id);
    const isQuick = isHurried || existsSync(join(folder, USED_AT_ONCE));
    const find = async (): Promise<string[]> => {
      const sums = await readSums(folder);
      return sums ? findDamage(folder, sums, isQuick ? { readsUpToBytes: SMALL_BYTES } : {}) : [SUMS];
    };
    const key = `${id} ${isQuick}`;
    const check = this.checks.get(key) ?? find().finally(() => this.checks.delete(key));
    this.checks.set(key, check);
    return check;
  }

  async isWhole(id: string): Promise<boolean> {
    return existsSync(join(this.folderOf(id), SUMS)) && (await this.damageIn(id, false)).length === 0;
  }

  async flush(id: string): Promise<void> {
    await this.holdParts(this.folderOf(id));
    await flushTree(this.folderOf(id));
    for (const path of [this.root, dirname(this.root)]) await fsync(path);
  }

  async remove(id: string): Promise<void> {
    await removeTree(this.folderOf(id));
    this.sizes.delete(id);
    await this.copies.dropUnused();
  }

  /** What it holds of the cache is in a folder, and so is left out. */
  private async measure(id: string): Promise<Map<bigint, number>> {
    const folder = this.folderOf(id);
    // A snapshot may be removed meanwhile.
    const names = await readdir(folder).catch((): string[] => []);
    const sizes = new Map<bigint, number>();
    for (const found of await Promise.allSettled(names.map((name) => stat(join(folder, name), { bigint: true }))))
      if (found.status === 'fulfilled' && found.value.isFile())
        sizes.set(found.value.ino, Number(found.value.blocks) * BLOCK_BYTES);
    if (names.includes(SUMS)) this.sizes.set(id, sizes);
    return sizes;
  }
}
