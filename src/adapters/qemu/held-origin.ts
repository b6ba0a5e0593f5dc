import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Keeper } from '../machines/keeper.js';
import { tryLink } from '../machines/shared-copies.js';
import { SUMS } from '../machines/snapshot-sums.js';
import { inheritParts } from './held-parts.js';
import type { PartStores } from './machine-config.js';

const ORIGIN = 'origin';

/**
 * Links the snapshot that a machine starts from into the machine's folder, so that it can still be saved when that snapshot
 * is gone. With `only`, it links those files. Gives the folder that has them, which is the snapshot's own if the two are on
 * different file systems.
 */
export async function holdOrigin(
  keeper: Keeper,
  snapshot: string,
  stores: PartStores,
  only?: string[],
): Promise<string> {
  const origin = join(keeper.folder, ORIGIN);
  await mkdir(origin);
  const names = (await readdir(snapshot, { withFileTypes: true }))
    .filter((each) => each.isFile() && (!only || each.name === SUMS || only.includes(each.name)))
    .map(({ name }) => name);
  const linked = await Promise.all(names.map((name) => tryLink(join(snapshot, name), join(origin, name))));
  if (!linked.every(Boolean)) return snapshot;
  await inheritParts(snapshot, keeper.folder, stores);
  return origin;
}
