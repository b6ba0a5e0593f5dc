import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import { z } from 'zod';
import { Guest } from '../../plugin/guest.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { formatDuration } from '../../protocol/units.js';
import { virtualSize } from '../custom-images/qcow2.js';
import type { Jailer } from '../jailers/jailer.js';
import type { HostEnd } from '../link/host-end.js';
import { isBootCrash, retryBoot } from '../machines/boot-crash.js';
import type { Prepared } from '../machines/driver.js';
import { handshake } from '../machines/handshake.js';
import { Keeper } from '../machines/keeper.js';
import { withNewKeeper } from '../machines/new-keeper.js';
import { step, type Task, timeLimit } from '../machines/task.js';
import type { Shape } from './command-line.js';
import { createOverlay, createSparse, launchCold } from './launch.js';
import { Qmp } from './qmp.js';
import { runCommand, warmTemplate } from './warm-up.js';

export interface ColdBoot {
  shape: Shape;
  image: ImageRecipe;
  jailer: Jailer;
  /** Where the machine lives while it runs, so that a later server sweeps it. */
  machinesFolder: string;
  /** Gets the machine's `disk` and `ram`. */
  folder: string;
  withinMs: number;
}

const WARM_UP_ROUNDS = 3;

async function createDiskAndMemory({ parts, memoryBytes }: Shape, disk: string, ram: string): Promise<void> {
  const base = join(parts.root.folder, 'disk');
  await createOverlay(disk, parts.root.boots ? await virtualSize(base) : (await stat(base)).size);
  await createSparse(ram, memoryBytes);
}

/** Runs a machine that ends with the task, or when its time is up. */
function withShortLife({ machinesFolder, withinMs }: ColdBoot, run: Prepared['launch']): Task {
  const plan = { parent: machinesFolder, keep: false, destroy: (keeper: Keeper) => keeper.destroy() };
  const limit = timeLimit(withinMs, `It took more than ${formatDuration(withinMs)}.`);
  return withNewKeeper(plan, (keeper) => limit(run(keeper, Date.now() + withinMs)));
}

/** Boots a machine from its kernel, uses it, and ends it, all within a time. */
export function coldBoot(boot: ColdBoot, use: (keeper: Keeper, link: HostEnd) => Task): Task {
  const { shape, image, jailer, withinMs } = boot;
  const disk = join(boot.folder, 'disk');
  const ram = join(boot.folder, 'ram');
  const booted = withShortLife(boot, (keeper, deadline) =>
    launchCold({ keeper, jailer, shape, deadline }, disk, ram).pipe(
      Effect.andThen(step((signal) => handshake(keeper, image, withinMs, signal))),
      Effect.flatMap((link) => use(keeper, link)),
    ),
  );
  return step(() => createDiskAndMemory(shape, disk, ram)).pipe(Effect.andThen(booted));
}

async function warmUp(
  { image, withinMs }: ColdBoot,
  keeper: Keeper,
  link: HostEnd,
  signal: AbortSignal,
): Promise<void> {
  const guest = new Guest(link, withinMs);
  for (const argv of image.warmUp) await runCommand(guest, argv, signal);
  if (image.warmDriver) await guest.call('driver', image.warmDriver, z.unknown(), { signal });
  // Every open starts with a handshake that renames the guest, so that is warmed up too.
  for (let round = 0; round < WARM_UP_ROUNDS; round++) {
    link.disconnect();
    await link.down;
    link = await handshake(keeper, { ...image, identity: String(round).repeat(32) }, withinMs, signal);
    await warmTemplate(new Guest(link, withinMs), signal);
  }
}

/** With `disk` and `ram`, the folder gets the devices' `state`. */
function save({ folder }: ColdBoot, keeper: Keeper): Task {
  return Effect.gen(function* () {
    const qmp = yield* Qmp.connect(keeper);
    yield* qmp.execute('stop');
    yield* qmp.migrateTo(join(folder, 'state'), keeper);
  }).pipe(Effect.scoped);
}

/** Boots a machine, saves it, and restores it as a rig would be, within the time for each half. It leaves no files. */
export function bootAndRestore(boot: ColdBoot, restore: Prepared['launch']): Task {
  const { folder, image, withinMs } = boot;
  const restored = withShortLife(boot, (keeper, deadline) =>
    Effect.andThen(
      restore(keeper, deadline),
      step(async (signal) => (await handshake(keeper, image, withinMs, signal)).disconnect()),
    ),
  );
  const remove = (name: string) => Effect.promise(() => rm(join(folder, name), { force: true }));
  return coldBoot(boot, (keeper) => save(boot, keeper)).pipe(
    Effect.andThen(restored),
    Effect.ensuring(Effect.forEach(['disk', 'ram', 'state'], remove)),
  );
}

/** Boots, warms and saves a machine. */
export function buildTemplate(boot: ColdBoot): Task {
  const giveUpAt = performance.now() + boot.withinMs;
  let answered = false;
  const attempt = coldBoot(boot, (keeper, link) =>
    Effect.gen(function* () {
      answered = true;
      yield* step((signal) => warmUp(boot, keeper, link, signal));
      yield* save(boot, keeper);
    }),
  );
  return retryBoot(attempt, async (error) => !answered && isBootCrash(error) && performance.now() < giveUpAt);
}
