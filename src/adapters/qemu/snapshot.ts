import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { copyFile, link, stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { NoRoom, type Saved } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { formatSize } from '../../protocol/units.js';
import { virtualSize } from '../custom-images/qcow2.js';
import type { SaveRequest } from '../machines/driver.js';
import type { Keeper } from '../machines/keeper.js';
import { storedBytes } from '../machines/snapshot-folders.js';
import { IMAGE_NODE } from './command-line.js';
import { configurationOf, copyDeviceState } from './device-state.js';
import { DirtyPages } from './dirty-pages.js';
import { DEVICES, DISK } from './launch.js';
import { layersIn, type Makeup, type PartStores, readMakeup, writeMakeup } from './makeup.js';
import { Qmp } from './qmp.js';

/** A read goes down through each of them. */
const MAX_LAYERS = 8;
const jobs = z.array(z.object({ id: z.string(), status: z.string(), error: z.string().optional() }));

/** Its folder gets what a template has, and the layers of the disk. */
export interface Saving extends SaveRequest {
  keeper: Keeper;
  stores: PartStores;
  method: 'auto' | 'migration';
}

/** Tells a file from another that has since been built under its name. */
export async function stampOf(path: string): Promise<string> {
  return stat(path).then(
    ({ ino, mtimeMs }) => `${ino} ${mtimeMs}`,
    () => '',
  );
}

/** QEMU itself copies the layers into its overlay: a file that it has written is not for the host to parse. */
async function flatten({ keeper, signal }: Saving): Promise<void> {
  using qmp = await Qmp.connect(keeper);
  const id = `flatten-${randomBytes(4).toString('hex')}`;
  const chain = { device: 'root', 'base-node': IMAGE_NODE, 'backing-file': IMAGE_NODE };
  await qmp.execute('block-stream', { 'job-id': id, ...chain, 'auto-dismiss': false });
  await qmp.until(signal, async () => {
    const job = jobs.parse(await qmp.execute('query-jobs')).find((each) => each.id === id);
    if (job?.status !== 'concluded') return false;
    await qmp.execute('job-dismiss', { id });
    if (job.error) throw new Error(`QEMU could not merge the layers of the disk: ${job.error}`);
    return true;
  });
}

async function dirtyPagesOf(
  { keeper, method }: Saving,
  { saved, memory_bytes }: Makeup,
): Promise<DirtyPages | undefined> {
  if (method === 'migration' || !saved || saved.stamp !== (await stampOf(join(saved.folder, 'ram')))) return undefined;
  return DirtyPages.of(keeper, memory_bytes);
}

/** Unlike `Promise.all`, it leaves nothing at work when it rejects. */
async function together(...works: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(works);
  await Promise.all(works);
}

/**
 * Saves a machine. Its overlay is copied, and not sealed where it is: its QEMU could still write a file that it has had
 * open. Memory is the file that QEMU maps with the dirty pages on top or, failing that, all in the state.
 */
export async function saveMachine(saving: Saving): Promise<Saved> {
  const { keeper, folder, stores, roomBytes, signal } = saving;
  let made = await readMakeup(keeper.folder, 'An older Rigyard started this machine, and it cannot be saved.');
  if (made.layers >= MAX_LAYERS) {
    await flatten(saving);
    await writeMakeup(keeper.folder, (made = { ...made, layers: 0 }), stores);
  }
  const { saved, ...shared } = made;
  const base = saved?.folder ?? '';
  const overlay = join(keeper.folder, DISK);
  const ram = join(folder, 'ram');
  const state = join(folder, 'state');
  await using pages = await dirtyPagesOf(saving, made);
  const memoryBytes = pages ? Math.max(await storedBytes(join(base, 'ram')), pages.mapping.dirtyBytes) : 0;
  const leastBytes = (await storedBytes(overlay)) + memoryBytes;
  if (leastBytes > roomBytes) throw new NoRoom(`it needs at least ${formatSize(leastBytes)}`);

  const layers = layersIn(folder, made.layers + 1);
  const diskBytes = await virtualSize(overlay);
  await together(
    pages
      ? runProgram('cp', ['--reflink=auto', '--sparse=auto', join(base, 'ram'), ram], { signal })
      : writeFile(ram, '').then(() => truncate(ram, made.memory_bytes)),
    runProgram('qemu-img', ['create', '-q', '-f', 'qcow2', join(folder, DISK), String(diskBytes)]),
    ...layersIn(base, made.layers).map((path, index) => link(path, layers[index] ?? '')),
    writeMakeup(folder, { ...shared, layers: layers.length }, stores),
  );

  const pausedAt = performance.now();
  await saving.beforeStop();
  using qmp = await Qmp.connect(keeper);
  const devices = join(keeper.folder, DEVICES);
  const configuration = await configurationOf(qmp);
  await qmp.execute('stop');
  if (pages) await qmp.execute('xen-save-devices-state', { filename: devices, live: false });
  await together(
    copyFile(overlay, layers.at(-1) ?? '', constants.COPYFILE_FICLONE),
    ...(pages
      ? [pages.patch(ram, signal), copyDeviceState(devices, configuration, state)]
      : [qmp.migrateTo(state, keeper, signal)]),
  );
  return { method: pages ? 'dirty_pages' : 'migration', pausedMs: Math.round(performance.now() - pausedAt) };
}
