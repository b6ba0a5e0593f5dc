import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Saved } from '../../actors/host/machine.js';
import type { SaveRequest } from '../machines/driver.js';
import type { Keeper } from '../machines/keeper.js';
import { sumsOf, writeSums } from '../machines/snapshot-sums.js';
import { step, type Task, together } from '../machines/task.js';
import { configurationOf, copyDeviceState } from './device-state.js';
import { DirtyPages } from './dirty-pages.js';
import { inheritParts } from './held-parts.js';
import { DEVICES, NEXT_LAYER, STATE } from './launch.js';
import { LayerCopy } from './layer-copy.js';
import { layerNames, type PartStores, readConfig, writeConfig } from './machine-config.js';
import { Migration } from './migration.js';
import { BASE, emptyMap } from './pages/page-map.js';
import { PageWriter } from './pages/page-writer.js';
import { SavedMemory } from './pages/saved-memory.js';
import { linkParent } from './parent-snapshot.js';
import { Qmp } from './qmp.js';
import { Room } from './room.js';
import { cancelMigration, runStateOf } from './run-state.js';
import { readSaves, writeSaves } from './save-history.js';

/** Each dirty page is compared during the pause. With more of them than this, a migration gives the shorter pause. */
const MAX_COMPARED_BYTES = 256 * 1024 ** 2;

export interface Saving extends SaveRequest {
  keeper: Keeper;
  stores: PartStores;
  method: 'auto' | 'migration';
}

interface Parts extends Saving {
  memoryBytes: number;
  pages: PageWriter;
  layer: LayerCopy;
}

function timedPause<Result>(saving: Saving, work: Task<Result>, isLast: boolean): Task<{ result: Result; ms: number }> {
  const timed = Effect.suspend(() => {
    const start = performance.now();
    return Effect.map(work, (result) => ({ result, ms: Math.round(performance.now() - start) }));
  });
  return saving.pause(timed, isLast);
}

/** Reads from /proc the pages that QEMU has written since it mapped its file. The others are as the parent has them. */
function saveDirtyPages(parts: Parts, dirty: DirtyPages): Task<Saved> {
  const { keeper, folder, pages, layer } = parts;
  const devices = join(keeper.folder, DEVICES);
  return Effect.gen(function* () {
    const type = yield* Qmp.once(keeper, 'qom-get', { path: '/machine', property: 'type' });
    const stop = (qmp: Qmp): Task<unknown> =>
      Effect.andThen(qmp.execute('stop'), qmp.execute('xen-save-devices-state', { filename: devices, live: false }));
    const stopped = parts.beforeStop.pipe(
      Effect.andThen(Qmp.using(keeper, stop)),
      Effect.andThen(together([step((signal) => dirty.copyTo(pages, signal)), layer.copyRest()])),
    );
    const { ms: pausedMs } = yield* timedPause(parts, stopped, true);
    yield* step(() => copyDeviceState(devices, configurationOf(type), join(folder, STATE)));
    return { method: 'dirty_pages', pausedMs } as const;
  });
}

function saveByMigration(parts: Parts): Task<Saved> {
  const { keeper, folder, layer } = parts;
  const migration = new Migration(parts);
  const stop = Qmp.once(keeper, 'stop');
  // The migration ends before the guest resumes, or QEMU could stop it again.
  const orGiveUp = Effect.onError(() => Effect.ignore(migration.giveUp()));
  return Effect.gen(function* () {
    const first = yield* timedPause(parts, Effect.andThen(stop, migration.start()).pipe(orGiveUp), false);
    yield* migration.untilNearlyDone();
    const stopped = migration
      .whileGuestRuns(parts.beforeStop)
      .pipe(Effect.andThen(stop), Effect.andThen(migration.finish(layer.copyRest())), orGiveUp);
    const last = yield* timedPause(parts, stopped, true);
    yield* step(() => writeFile(join(folder, STATE), last.result));
    return { method: 'migration', pausedMs: Math.max(first.ms, last.ms) } as const;
  }).pipe(orGiveUp);
}

/** Saves a machine by what has changed since its last snapshot, and gives the new one its checksums. */
export function saveMachine(saving: Saving): Task<Saved> {
  const { keeper, folder, stores, usedAtOnce } = saving;
  return Effect.gen(function* () {
    const config = yield* step(() => readConfig(keeper.folder));
    const memoryBytes = config.memory_bytes;
    const room = new Room(saving.roomBytes);
    const saves = yield* step(() => readSaves(keeper));
    const parent = yield* step(() => linkParent(saves, { folder, config, copies: stores.copies, room }));
    const memory = yield* Effect.acquireRelease(
      Effect.sync(() => new SavedMemory(folder, parent.map ?? emptyMap(memoryBytes))),
      (opened) => Effect.promise(() => opened[Symbol.asyncDispose]()),
    );
    const pages = new PageWriter(memory, { deflates: !usedAtOnce, charge: (bytes) => room.take(bytes) });
    yield* Effect.addFinalizer(() => Effect.promise(() => pages.settled()));

    yield* cancelMigration(keeper);
    // After a migration, QEMU takes its disks back only when the guest runs again.
    if ((yield* runStateOf(keeper)) === 'postmigrate') yield* saving.pause(Effect.void, false);
    // A machine that an earlier release started can write only the file for its devices, which a migration does not need.
    const hasScratch = existsSync(join(keeper.folder, NEXT_LAYER));
    const scratch = join(keeper.folder, hasScratch ? NEXT_LAYER : DEVICES);
    const needed = new Set(saves.flatMap(({ bitmaps }) => bitmaps));
    const layer = yield* LayerCopy.prepare({ keeper, folder, parent: parent.bitmaps, needed, scratch, room });
    yield* layer.copyEarly();

    const mayReadPages = saving.method === 'auto' && parent.map && hasScratch;
    const dirty = yield* Effect.acquireRelease(
      step(async () => (mayReadPages ? DirtyPages.of(keeper, memoryBytes) : undefined)),
      (opened) => Effect.promise(async () => opened?.close()),
    );
    const parts = { ...saving, memoryBytes, pages, layer };
    // A migration takes longer in all, which is what counts if nobody waits for the guest to run again.
    const isHurried = usedAtOnce || saving.staysFrozen;
    const saved = yield* dirty && (isHurried || dirty.mapping.dirtyBytes <= MAX_COMPARED_BYTES)
      ? saveDirtyPages(parts, dirty)
      : saveByMigration(parts);

    const [{ bitmaps, inherited }] = yield* Effect.all(
      [step((signal) => layer.store(signal)), step((signal) => pages.finish(signal))],
      { concurrency: 'unbounded' },
    );
    yield* step(async (signal) => {
      await inheritParts(keeper.folder, folder, stores);
      await writeConfig(folder, { ...config, saved: undefined, layers: bitmaps.length }, stores);
      const shared = [BASE, ...memory.map.packs.map(({ name }) => name), ...layerNames(inherited)];
      await writeSums(folder, { ...sumsOf(shared, parent.sums), ...pages.sums }, signal);
      await writeSaves(keeper, [{ folder, bitmaps }, ...saves]);
    });
    return saved;
  }).pipe(Effect.scoped);
}
