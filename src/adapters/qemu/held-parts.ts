import { existsSync } from 'node:fs';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { flushTree, listFolder, tempFolder } from '../host/files.js';
import { findPart, HELD_PARTS, type PartStores, readConfig } from './machine-config.js';

/** Links the files of an image, a kit or an agent into the holder's folder, all or none. */
async function hold(entry: string, holder: string, { copies }: PartStores, { flushes = false } = {}): Promise<void> {
  const held = join(holder, HELD_PARTS, basename(entry));
  if (existsSync(held)) return;
  await mkdir(join(holder, HELD_PARTS), { recursive: true });
  await using draft = await tempFolder(join(holder, HELD_PARTS, '.draft-'));
  for (const each of await readdir(entry, { withFileTypes: true }))
    if (each.isFile()) await copies.link(join(entry, each.name), join(draft.path, each.name));
  if (flushes) await flushTree(draft.path);
  await rename(draft.path, held).catch((error: unknown) => {
    // Another caller may have been first.
    if (!existsSync(held)) throw error;
  });
}

/** Makes the snapshot or the machine in that folder independent of the cache. */
export async function holdParts(folder: string, stores: PartStores): Promise<void> {
  for (const part of Object.values((await readConfig(folder)).parts))
    await hold(findPart(part, stores, folder).folder, folder, stores, { flushes: true });
}

/** Holds in one folder what another holds, since the cache may no longer have that. */
export async function inheritParts(from: string, to: string, stores: PartStores): Promise<void> {
  const entries = (await listFolder(join(from, HELD_PARTS))).filter((name) => !name.startsWith('.'));
  await Promise.all(entries.map((name) => hold(join(from, HELD_PARTS, name), to, stores)));
}
