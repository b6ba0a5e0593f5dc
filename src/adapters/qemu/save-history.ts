import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { tryJson } from '../../protocol/json.js';
import { unlessAbsent } from '../host/files.js';
import type { Keeper } from '../machines/keeper.js';

const FILE = 'saves.json';
/** Each costs QEMU a few bitmaps. */
const MAX_SAVES = 16;

/** For each layer of a snapshot, the name of its bitmap in QEMU. A layer that the machine has inherited has none. */
const layerBitmaps = z.array(z.string().nullable());
export type LayerBitmaps = z.infer<typeof layerBitmaps>;

const saves = z.array(z.object({ folder: z.string(), bitmaps: layerBitmaps }));
export type Save = z.infer<typeof saves>[number];

/** A machine's latest snapshots that still exist, newest first. */
export async function readSaves({ folder }: Keeper): Promise<Save[]> {
  const text = await readFile(join(folder, FILE), 'utf8').catch(unlessAbsent);
  return (saves.safeParse(tryJson(text ?? '')).data ?? []).filter((save) => existsSync(save.folder));
}

export async function writeSaves({ folder }: Keeper, newestFirst: Save[]): Promise<void> {
  const path = join(folder, FILE);
  await writeFile(`${path}.new`, JSON.stringify(newestFirst.slice(0, MAX_SAVES)));
  await rename(`${path}.new`, path);
}
