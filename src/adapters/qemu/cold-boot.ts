import { stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Effect, Either } from 'effect';
import { z } from 'zod';
import { BootFailure } from '../../actors/host/machine.js';
import { Guest } from '../../plugin/guest.js';
import { runProgram } from '../../plugin/programs.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { messageOf } from '../../protocol/errors.js';
import { formatDuration } from '../../protocol/units.js';
import { virtualSize } from '../custom-images/qcow2.js';
import type { Jailer } from '../jailers/jailer.js';
import type { HostEnd } from '../link/host-end.js';
import { BOOT_ATTEMPTS, isBootCrash } from '../machines/boot-crash.js';
import { shakeHands } from '../machines/handshake.js';
import { Keeper } from '../machines/keeper.js';
import type { Shape } from './command-line.js';
import { launchCold } from './launch.js';
import { Qmp } from './qmp.js';
import { run, warm } from './rehearsal.js';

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

type Use = (booted: { keeper: Keeper; link: HostEnd; guest: Guest; signal: AbortSignal }) => Promise<void>;

const REHEARSALS = 3;

/** Boots a machine from its kernel, uses it, and ends it, all within a time. */
export async function coldBoot(
  { shape, image, jailer, machinesFolder, folder, withinMs }: ColdBoot,
  use: Use,
): Promise<void> {
  const disk = join(folder, 'disk');
  const ram = join(folder, 'ram');
  const base = join(shape.parts.root.folder, 'disk');
  const size = shape.parts.root.boots ? await virtualSize(base) : (await stat(base)).size;
  await runProgram('qemu-img', ['create', '-q', '-f', 'qcow2', disk, String(size)]);
  await writeFile(ram, '');
  await truncate(ram, shape.memoryBytes);

  let consoleTail = '';
  const attempt = <T>(work: (signal: AbortSignal) => Promise<T>): Effect.Effect<T, string> =>
    Effect.tryPromise({ try: work, catch: messageOf });
  const outcome = await Effect.gen(function* () {
    const keeper = yield* Effect.acquireRelease(
      attempt(() => Keeper.create(machinesFolder)),
      (made) => Effect.promise(async () => void (consoleTail = await made.destroy())),
    );
    const launch = { keeper, jailer, shape, deadline: Date.now() + withinMs };
    yield* Effect.uninterruptible(attempt(() => launchCold(launch, disk, ram)));
    const link = yield* attempt((signal) => shakeHands(keeper, image, withinMs, signal));
    yield* attempt((signal) => use({ keeper, link, guest: new Guest(link, withinMs), signal }));
  }).pipe(
    Effect.timeoutFail({ duration: withinMs, onTimeout: () => `It took more than ${formatDuration(withinMs)}.` }),
    Effect.scoped,
    Effect.either,
    Effect.runPromise,
  );
  if (Either.isLeft(outcome)) throw new BootFailure(`The machine did not boot: ${outcome.left}`, consoleTail);
}

export async function bootPersistently(boot: ColdBoot, use: Use, onAttempt?: () => void): Promise<void> {
  const giveUpAt = Date.now() + boot.withinMs;
  for (let attempt = 1; ; attempt++) {
    let booted = false;
    onAttempt?.();
    try {
      return await coldBoot(boot, (machine) => {
        booted = true;
        return use(machine);
      });
    } catch (error) {
      if (booted || !isBootCrash(error) || attempt === BOOT_ATTEMPTS || Date.now() >= giveUpAt) throw error;
    }
  }
}

/** Boots, warms and saves a machine. With `disk` and `ram`, the folder gets the devices' `state`. */
export function buildTemplate(boot: ColdBoot): Promise<void> {
  return bootPersistently(boot, async ({ keeper, guest, link, signal }) => {
    for (const argv of boot.image.warmUp) await run(guest, argv, signal);
    if (boot.image.warmDriver) await guest.call('driver', boot.image.warmDriver, z.unknown(), { signal });
    // A greeting under another name is a part of every open.
    for (let round = 0; round < REHEARSALS; round++) {
      link.disconnect();
      await link.down;
      link = await shakeHands(keeper, { ...boot.image, identity: String(round).repeat(32) }, boot.withinMs, signal);
      await warm(new Guest(link, boot.withinMs), signal);
    }
    using qmp = await Qmp.connect(keeper);
    await qmp.execute('stop');
    await qmp.migrateTo(join(boot.folder, 'state'), keeper, signal);
  });
}
