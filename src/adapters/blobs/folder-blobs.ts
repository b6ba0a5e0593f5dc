import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type BlobStore, Outage } from '../../events/store/store.js';
import { describeDiskTrouble, diskTroubleOf } from '../../protocol/disk-trouble.js';
import { errnoOf } from '../../protocol/errors.js';
import { unlessAbsent } from '../host/files.js';
import { blobName, HASH, hashOf, verified } from './blob-name.js';

/** One file for each blob, in a folder named for the first two digits of its hash. */
export function folderBlobs(root: string): BlobStore {
  const drafts = join(root, 'drafts');
  rmSync(drafts, { recursive: true, force: true });
  mkdirSync(drafts, { recursive: true, mode: 0o700 });

  const pathOf = (hash: string): string => join(root, blobName(hash));

  return {
    async put(bytes) {
      const hash = hashOf(bytes);
      const draft = join(drafts, randomBytes(8).toString('hex'));
      try {
        await writeFile(draft, bytes, { mode: 0o600, flush: true });
        await mkdir(dirname(pathOf(hash)), { recursive: true });
        await rename(draft, pathOf(hash));
      } catch (error) {
        // The next server removes a draft that stays.
        await rm(draft, { force: true }).catch(() => {});
        const trouble = diskTroubleOf(errnoOf(error));
        throw trouble ? new Outage(describeDiskTrouble(trouble, root)) : error;
      }
      return hash;
    },
    get: async (hash) => verified(hash, await readFile(pathOf(hash)).catch(unlessAbsent)),
    async *list() {
      for (const folder of (await readdir(root)).filter((name) => /^[0-9a-f]{2}$/.test(name))) {
        for (const hash of (await readdir(join(root, folder))).filter((name) => HASH.test(name))) {
          const stats = await stat(pathOf(hash)).catch(unlessAbsent);
          if (stats) yield { hash, bytes: stats.size, storedAt: stats.mtimeMs };
        }
      }
    },
    async remove(hash, storedAt) {
      const stats = await stat(pathOf(hash)).catch(unlessAbsent);
      if (stats && stats.mtimeMs <= storedAt) await rm(pathOf(hash), { force: true });
    },
  };
}
