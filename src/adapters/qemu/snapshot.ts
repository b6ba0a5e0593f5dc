import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { copyFile, link, stat } from 'node:fs/promises';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import { z } from 'zod';
import { NoRoom, type Saved } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { formatSize } from '../../protocol/units.js';
import { virtualSize } from '../custom-images/qcow2.js';
import type { SaveRequest } from '../machines/driver.js';
import type { Keeper } from '../machines/keeper.js';
import { storedBytes } from '../machines/snapshot-folders.js';
import { step, type Task, together } from '../machines/task.js';
import { IMAGE_NODE } from './command-line.js';
import { configurationOf, copyDeviceState } from './device-state.js';
import { DirtyPages } from './dirty-pages.js';
import { createOverlay, createSparse, DEVICES, DISK } from './launch.js';
import { layersIn, type MachineConfig, type PartStores, readConfig, writeConfig } from './machine-config.js';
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
function flatten(keeper: Keeper): Task {
  return Effect.gen(function* () {
    const qmp = yield* Qmp.connect(keeper);
    const id = `flatten-${randomBytes(4).toString('hex')}`;
    const chain = { device: 'root', 'base-node': IMAGE_NODE, 'backing-file': IMAGE_NODE };
    yield* qmp.execute('block-stream', { 'job-id': id, ...chain, 'auto-dismiss': false });
    const own = jobs.transform((all) => all.find((each) => each.id === id));
    const job = yield* qmp.poll('query-jobs', own, (found) => found?.status === 'concluded');
    yield* qmp.execute('job-dismiss', { id });
    if (job?.error) yield* Effect.fail(new Error(`QEMU could not merge the layers of the disk: ${job.error}`));
  }).pipe(Effect.scoped);
}

async function dirtyPagesOf(
  { keeper, method }: Saving,
  { saved, memory_bytes }: MachineConfig,
): Promise<DirtyPages | undefined> {
  if (method === 'migration' || !saved || saved.stamp !== (await stampOf(join(saved.folder, 'ram')))) return undefined;
  return DirtyPages.of(keeper, memory_bytes);
}

/**
 * Saves a machine. Its overlay is copied, and not sealed where it is: its QEMU could still write a file that it has had
 * open. Memory is the file that QEMU maps with the dirty pages on top or, failing that, all in the state.
 */
export function saveMachine(saving: Saving): Task<Saved> {
  const { keeper, folder, stores, roomBytes } = saving;
  return Effect.gen(function* () {
    const config = yield* step(() => readConfig(keeper.folder));
    if (config.layers >= MAX_LAYERS) {
      yield* flatten(keeper);
      config.layers = 0;
      yield* step(() => writeConfig(keeper.folder, config, stores));
    }
    const { saved, ...shared } = config;
    const base = saved?.folder ?? '';
    const overlay = join(keeper.folder, DISK);
    const ram = join(folder, 'ram');
    const state = join(folder, 'state');
    const pages = yield* Effect.acquireRelease(
      step(() => dirtyPagesOf(saving, config)),
      (opened) => Effect.promise(async () => opened?.close()),
    );
    const memoryBytes = pages
      ? Math.max(yield* step(() => storedBytes(join(base, 'ram'))), pages.mapping.dirtyBytes)
      : 0;
    const leastBytes = (yield* step(() => storedBytes(overlay))) + memoryBytes;
    if (leastBytes > roomBytes) yield* Effect.fail(new NoRoom(`it needs at least ${formatSize(leastBytes)}`));

    const layers = layersIn(folder, config.layers + 1);
    yield* together([
      pages
        ? step((signal) => runProgram('cp', ['--reflink=auto', '--sparse=auto', join(base, 'ram'), ram], { signal }))
        : step(() => createSparse(ram, config.memory_bytes)),
      step(async () => createOverlay(join(folder, DISK), await virtualSize(overlay))),
      ...layersIn(base, config.layers).map((path, index) => step(() => link(path, layers[index] ?? ''))),
      step(() => writeConfig(folder, { ...shared, layers: layers.length }, stores)),
    ]);

    const pausedAt = performance.now();
    yield* saving.beforeStop;
    const qmp = yield* Qmp.connect(keeper);
    const devices = join(keeper.folder, DEVICES);
    const configuration = configurationOf(yield* qmp.execute('qom-get', { path: '/machine', property: 'type' }));
    yield* qmp.execute('stop');
    if (pages) yield* qmp.execute('xen-save-devices-state', { filename: devices, live: false });
    yield* together([
      step(() => copyFile(overlay, layers.at(-1) ?? '', constants.COPYFILE_FICLONE)),
      ...(pages
        ? [step((signal) => pages.patch(ram, signal)), step(() => copyDeviceState(devices, configuration, state))]
        : [qmp.migrateTo(state, keeper)]),
    ]);
    return { method: pages ? 'dirty_pages' : 'migration', pausedMs: Math.round(performance.now() - pausedAt) } as const;
  }).pipe(Effect.scoped);
}
