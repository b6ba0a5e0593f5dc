import { mkdir, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { SnapshotStore } from '../../actors/host/machine.js';
import { fsync, listFolder } from '../host/files.js';
import { removeTree } from '../../plugin/remove-tree.js';
import { flushFiles } from '../images/build-cache.js';
import { findDamage, writeSums } from './snapshot-sums.js';

const ID = /^snap_[0-9a-f]+$/;
const BLOCK_BYTES = 512;

/** What a file takes of the disk, which its holes do not. */
export async function storedBytes(path: string): Promise<number> {
  return (await stat(path)).blocks * BLOCK_BYTES;
}

/** One folder for each snapshot. What several share is hard-linked, so each is whole by itself. */
export class SnapshotFolders implements SnapshotStore {
  private readonly checks = new Map<string, Promise<string[]>>();

  constructor(private readonly root: string) {}

  folderOf(id: string): string {
    if (!ID.test(id)) throw new Error(`"${id}" is not the id of a snapshot.`);
    return join(this.root, id);
  }

  async create(id: string): Promise<string> {
    await mkdir(this.folderOf(id), { recursive: true, mode: 0o700 });
    return this.folderOf(id);
  }

  async list(): Promise<string[]> {
    return (await listFolder(this.root)).filter((name) => ID.test(name));
  }

  async bytes(ids?: readonly string[]): Promise<number> {
    const byInode = new Map<bigint, bigint>();
    for (const folder of (ids ?? (await this.list())).map((id) => this.folderOf(id))) {
      // A snapshot may be removed meanwhile.
      const names = await readdir(folder).catch(() => []);
      for (const found of await Promise.allSettled(names.map((name) => stat(join(folder, name), { bigint: true }))))
        if (found.status === 'fulfilled') byInode.set(found.value.ino, found.value.blocks);
    }
    return [...byInode.values()].reduce((sum, blocks) => sum + Number(blocks) * BLOCK_BYTES, 0);
  }

  seal(id: string): Promise<void> {
    return writeSums(this.folderOf(id));
  }

  /** The files of a sealed snapshot that have changed. Rigs that start from it at once share one reading. */
  damageIn(id: string): Promise<string[]> {
    const check = this.checks.get(id) ?? findDamage(this.folderOf(id)).finally(() => this.checks.delete(id));
    this.checks.set(id, check);
    return check;
  }

  async flush(id: string): Promise<void> {
    await flushFiles(this.folderOf(id));
    for (const path of [this.folderOf(id), this.root]) await fsync(path);
  }

  remove(id: string): Promise<void> {
    return removeTree(this.folderOf(id));
  }
}
