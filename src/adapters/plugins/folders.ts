import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import type { Expiry } from '../../actors/host/expiry.js';
import type { Scope } from '../../events/store/store.js';
import { diskUsage } from '../host/disk-usage.js';
import { listFolder } from '../host/files.js';
import { removeTree } from '../../plugin/remove-tree.js';

const UNUSED_MS = 30 * 86_400_000;

const nameOf = ({ workspace, conversation }: Scope): string =>
  createHash('sha256')
    .update(JSON.stringify([workspace, conversation]))
    .digest('hex')
    .slice(0, 32);

/** Each plugin has one folder, and in it `for-good`, `rigs/ID` and `conversations/HASH`. */
export class DataFolders {
  constructor(private readonly root: string) {}

  async obtain(plugin: string, owner?: { rig: string } | Scope): Promise<string> {
    const below = !owner ? 'for-good' : 'rig' in owner ? `rigs/${owner.rig}` : `conversations/${nameOf(owner)}`;
    const folder = join(this.root, plugin, below);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await utimes(folder, new Date(), new Date());
    return folder;
  }

  async bytes(plugin: string): Promise<number> {
    const folder = join(this.root, plugin);
    return existsSync(folder) ? diskUsage(folder) : 0;
  }

  remove(plugin: string): Promise<void> {
    return removeTree(join(this.root, plugin));
  }

  async sweep(live: () => readonly ({ id: string } & Scope)[], expiry: Expiry): Promise<void> {
    for (const plugin of await listFolder(this.root)) {
      const rigs = join(this.root, plugin, 'rigs');
      const conversations = join(this.root, plugin, 'conversations');
      for (const name of await listFolder(rigs))
        if (!live().some(({ id }) => id === name)) await removeTree(join(rigs, name));
      for (const name of await listFolder(conversations)) {
        const folder = join(conversations, name);
        const usedAt = await stat(folder).then(({ mtimeMs }) => mtimeMs, Date.now);
        const isLive = live().some((rig) => nameOf(rig) === name);
        if (!isLive && expiry.hasExpired(usedAt, usedAt + UNUSED_MS)) await removeTree(folder);
      }
    }
  }
}
