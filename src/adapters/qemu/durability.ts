import { dirname, join } from 'node:path';
import { virtualSize } from '../custom-images/qcow2.js';
import { flushTree, fsync } from '../host/files.js';
import type { Keeper } from '../machines/keeper.js';
import { readSums, sumsOf, writeSums } from '../machines/snapshot-sums.js';
import { runTask } from '../machines/task.js';
import { honourFlushes } from './disk-chain.js';
import { holdParts, inheritParts } from './held-parts.js';
import { createOverlay, DISK } from './launch.js';
import { layerNames, layersIn, type PartStores, readConfig, writeConfig } from './machine-config.js';

export async function makeDurable(keeper: Keeper, stores: PartStores): Promise<void> {
  const { saved, layers } = await readConfig(keeper.folder);
  await holdParts(keeper.folder, stores);
  await runTask(honourFlushes(keeper));
  await flushTree(keeper.folder);
  const backendFolder = dirname(keeper.folder);
  const above = [backendFolder, dirname(backendFolder), dirname(dirname(backendFolder))];
  const inherited = saved && layers > 0 ? [...layersIn(saved.folder, layers), saved.folder] : [];
  for (const path of [...inherited, ...above]) await fsync(path);
}

/** The machine has ended, so nothing can write its overlay, which becomes the snapshot's last layer where it is. */
export async function salvageDisk(keeper: Keeper, folder: string, stores: PartStores): Promise<void> {
  const { saved, ...config } = await readConfig(keeper.folder);
  const origin = saved?.folder ?? '';
  const overlay = join(keeper.folder, DISK);
  const sources = [...layersIn(origin, config.layers), overlay];
  for (const [index, layer] of layersIn(folder, sources.length).entries())
    await stores.copies.link(sources[index] ?? '', layer);
  await createOverlay(join(folder, DISK), await virtualSize(overlay));
  await inheritParts(keeper.folder, folder, stores);
  await writeConfig(folder, { ...config, layers: sources.length }, stores);
  await writeSums(folder, sumsOf(layerNames(config.layers), (await readSums(origin)) ?? {}));
}
