import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Draft, RescueFiles } from '../../actors/rescues/rescue.js';
import { fsync, listFolder } from '../host/files.js';

const DRAFT = 'draft.json';
/** Files that are still being written. */
export const UNFINISHED = '.unfinished';

/** A folder for each rig, with a tar for each save, and a note of which one is the draft. */
export function rescueFolders(root: string): RescueFiles {
  rmSync(join(root, UNFINISHED), { recursive: true, force: true });

  async function publish<T>(rig: string, name: string, fill: (path: string) => Promise<T>): Promise<T> {
    const unfinished = join(root, UNFINISHED, randomBytes(8).toString('hex'));
    await mkdir(join(root, UNFINISHED), { recursive: true, mode: 0o700 });
    try {
      const result = await fill(unfinished);
      await mkdir(join(root, rig), { recursive: true, mode: 0o700 });
      await rename(unfinished, join(root, rig, name));
      await fsync(join(root, rig));
      return result;
    } catch (error) {
      await rm(unfinished, { force: true });
      throw error;
    }
  }

  return {
    write(rig, fill) {
      const file = `${randomBytes(8).toString('hex')}.tar`;
      return publish(rig, file, async (path) => {
        await using handle = await open(path, 'wx', 0o600);
        const result = await fill((bytes) => handle.appendFile(bytes));
        await handle.sync();
        return { file, bytes: (await handle.stat()).size, result };
      });
    },
    read: async (rig, file) => (await open(join(root, rig, file)).catch(() => undefined))?.createReadStream(),
    remove: (rig, file) => rm(join(root, rig, file), { force: true }),
    async draftOf(rig) {
      // Most rigs have none. And a backup may have caught one as it was replaced.
      const draft: Draft | undefined = await readFile(join(root, rig, DRAFT), 'utf8')
        .then(JSON.parse)
        .catch(() => undefined);
      return draft && existsSync(join(root, rig, draft.file)) ? draft : undefined;
    },
    setDraft: (rig, draft) =>
      draft
        ? publish(rig, DRAFT, (path) => writeFile(path, JSON.stringify(draft), { mode: 0o600, flush: true }))
        : rm(join(root, rig, DRAFT), { force: true }),
    rigs: async () => (await listFolder(root)).filter((name) => name.startsWith('rig_')),
    async keepOnly(rig, files) {
      const folder = join(root, rig);
      if (files.length === 0) return rm(folder, { recursive: true, force: true });
      for (const name of await readdir(folder))
        if (!files.includes(name)) await rm(join(folder, name), { force: true });
    },
  };
}
