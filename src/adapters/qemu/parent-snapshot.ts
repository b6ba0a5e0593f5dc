import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf } from '../../protocol/errors.js';
import type { SharedCopies } from '../machines/shared-copies.js';
import { storedBytes } from '../machines/snapshot-folders.js';
import { findDamage, readSums, type Sums } from '../machines/snapshot-sums.js';
import { layerNames, type MachineConfig, stampOf } from './machine-config.js';
import { BASE, PAGE_MAP, type PageMap, readPageMap } from './pages/page-map.js';
import type { Room } from './room.js';
import type { LayerBitmaps, Save } from './save-history.js';

/** What a new snapshot is stored as a change to. Its files are linked into the new one's folder. */
export interface Parent {
  /** Undefined if none of the memory that the machine started with is left. */
  map: PageMap | undefined;
  bitmaps: LayerBitmaps;
  sums: Sums;
}

interface Linking {
  folder: string;
  config: MachineConfig;
  copies: SharedCopies;
  room: Room;
}

/** Links all of these files or, if one is gone or has been changed, none. */
async function linkWhole(from: string, sums: Sums, names: string[], { folder, copies }: Linking): Promise<boolean> {
  const linked = await Promise.allSettled(names.map((name) => copies.link(join(from, name), join(folder, name))));
  const failures = linked.flatMap((each) => (each.status === 'rejected' ? [each.reason as unknown] : []));
  const unexpected = failures.find((error) => errnoOf(error) !== 'ENOENT');
  if (unexpected) throw unexpected;
  if (failures.length === 0 && (await findDamage(from, sums, { names, readsUpToBytes: 0 })).length === 0) return true;
  await Promise.all(names.map((name) => rm(join(folder, name), { force: true })));
  return false;
}

/** The snapshot's map, and the files that it needs. Undefined if the map is gone or damaged. */
async function memoryOf(from: string, sums: Sums, { config }: Linking): Promise<[PageMap, string[]] | undefined> {
  const map = await readPageMap(from, config.memory_bytes).catch(() => undefined);
  // This comes second, so that a map which was removed is not taken for a snapshot without one.
  if (!map || (await findDamage(from, sums, { names: [PAGE_MAP] })).length > 0) return undefined;
  const hasBase = BASE in sums || existsSync(join(from, BASE));
  return [map, [...(hasBase ? [BASE] : []), ...map.packs.map(({ name }) => name)]];
}

async function linkSave({ folder: from, bitmaps }: Save, linking: Linking): Promise<Parent | undefined> {
  const sums = await readSums(from);
  const memory = sums && PAGE_MAP in sums && (await memoryOf(from, sums, linking));
  if (!memory) return undefined;
  const [map, names] = memory;
  const isWhole = await linkWhole(from, sums, [...names, ...layerNames(bitmaps.length)], linking);
  return isWhole ? { map, bitmaps, sums } : undefined;
}

/** The template or the snapshot that the machine started from. */
async function linkOrigin(linking: Linking): Promise<Parent> {
  const { saved: { folder: from, stamp } = { folder: '', stamp: '' }, layers } = linking.config;
  const sums = (await readSums(from)) ?? {};
  if (!(await linkWhole(from, sums, layerNames(layers), linking)))
    throw new Error('A layer of the disk that the machine started with is gone or damaged.');
  const parent = { bitmaps: Array<null>(layers).fill(null), sums };

  const isSame = async (): Promise<boolean> => existsSync(from) && stamp === (await stampOf(join(from, BASE)));
  const [map, names = []] = ((await isSame()) && (await memoryOf(from, sums, linking))) || [];
  // A template's memory is new to the snapshots, unless one has it already.
  if (layers === 0 && map && !(await linking.copies.isShared(join(from, BASE))))
    linking.room.take(await storedBytes(join(from, BASE)));
  if (!map || !(await linkWhole(from, sums, names, linking))) return { ...parent, map: undefined };
  // The template may have been built again meanwhile.
  if (await isSame()) return { ...parent, map };
  await Promise.all(names.map((name) => rm(join(linking.folder, name))));
  return { ...parent, map: undefined };
}

/** Links the machine's latest snapshot that is still whole. */
export async function linkParent(saves: readonly Save[], linking: Linking): Promise<Parent> {
  for (const save of saves) {
    const parent = await linkSave(save, linking);
    if (parent) return parent;
  }
  return linkOrigin(linking);
}
