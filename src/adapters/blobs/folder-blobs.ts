import { createHash, randomBytes } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { BlobStore } from '../../events/store.js';
import { errnoOf, RigyardError } from '../../protocol/errors.js';

const HASH = /^[0-9a-f]{64}$/;
const hashOf = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');

function unlessAbsent(error: unknown): undefined {
  if (errnoOf(error) !== 'ENOENT') throw error;
}

/** One file for each blob, in a folder named for the first two digits of its hash. */
export function folderBlobs(root: string): BlobStore {
  const drafts = join(root, 'drafts');
  rmSync(drafts, { recursive: true, force: true });
  mkdirSync(drafts, { recursive: true, mode: 0o700 });

  function pathOf(hash: string): string {
    if (!HASH.test(hash)) throw new Error(`"${hash}" is not the hash of a blob.`);
    return join(root, hash.slice(0, 2), hash);
  }

  return {
    async put(bytes) {
      const [hash, draft] = [hashOf(bytes), join(drafts, randomBytes(8).toString('hex'))];
      try {
        await writeFile(draft, bytes, { mode: 0o600, flush: true });
        await mkdir(dirname(pathOf(hash)), { recursive: true });
        await rename(draft, pathOf(hash));
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      }
      return hash;
    },
    async get(hash) {
      const bytes = await readFile(pathOf(hash)).catch(unlessAbsent);
      if (!bytes || hashOf(bytes) === hash) return bytes;
      throw new RigyardError(
        'unavailable',
        `The blob ${hash} is not as it was stored. Restore it from a backup, or remove it to do without.`,
      );
    },
    async *list() {
      for (const folder of (await readdir(root)).filter((name) => /^[0-9a-f]{2}$/.test(name))) {
        for (const hash of (await readdir(join(root, folder))).filter((name) => HASH.test(name))) {
          const stats = await stat(pathOf(hash)).catch(unlessAbsent);
          if (stats) yield { hash, bytes: stats.size, storedAt: stats.mtimeMs };
        }
      }
    },
    remove: (hash) => rm(pathOf(hash), { force: true }),
  };
}
