import { stat } from 'node:fs/promises';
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

/** Boots a machine from its kernel, uses it, and ends it, all within a time. */
export function coldBoot(boot: ColdBoot, use: (keeper: Keeper, link: HostEnd) => Task): Task {
  const { shape, image, jailer, withinMs } = boot;
  const disk = join(boot.folder, 'disk');
  const ram = join(boot.folder, 'ram');
  const plan = { parent: boot.machinesFolder, keep: false, destroy: (keeper: Keeper) => keeper.destroy() };
  const booted = withNewKeeper(plan, (keeper) =>
    launchCold({ keeper, jailer, shape, deadline: Date.now() + withinMs }, disk, ram).pipe(
      Effect.andThen(step((signal) => handshake(keeper, image, withinMs, signal))),
      Effect.flatMap((link) => use(keeper, link)),
      timeLimit(withinMs, `It took more than ${formatDuration(withinMs)}.`),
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

/** Boots, warms and saves a machine. With `disk` and `ram`, the folder gets the devices' `state`. */
export function buildTemplate(boot: ColdBoot): Task {
  const giveUpAt = performance.now() + boot.withinMs;
  let answered = false;
  const attempt = coldBoot(boot, (keeper, link) =>
    Effect.gen(function* () {
      answered = true;
      yield* step((signal) => warmUp(boot, keeper, link, signal));
      const qmp = yield* Qmp.connect(keeper);
      yield* qmp.execute('stop');
      yield* qmp.migrateTo(join(boot.folder, 'state'), keeper);
    }).pipe(Effect.scoped),
  );
  return retryBoot(attempt, async (error) => !answered && isBootCrash(error) && performance.now() < giveUpAt);
}
