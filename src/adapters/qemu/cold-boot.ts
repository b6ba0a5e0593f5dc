import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { stat, truncate, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Effect, Either } from 'effect';
import { z } from 'zod';
import { BootFailure } from '../../actors/ports.js';
import { Guest } from '../../plugin/guest.js';
import { runProgram } from '../../plugin/programs.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { messageOf } from '../../protocol/errors.js';
import { GUEST_BUSYBOX } from '../../protocol/guest-services.js';
import { formatDuration } from '../../protocol/units.js';
import { virtualSize } from '../custom-images/qcow2.js';
import type { Jailer } from '../jailers/jailer.js';
import { BOOT_ATTEMPTS, isBootCrash } from '../machines/boot-crash.js';
import { shakeHands } from '../machines/handshake.js';
import { Keeper } from '../machines/keeper.js';
import type { Shape } from './command-line.js';
import { launchCold } from './launch.js';
import { Qmp } from './qmp.js';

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

type Use = (booted: { keeper: Keeper; guest: Guest; signal: AbortSignal }) => Promise<void>;

const STATE_SOCKET = 'state';
/** Every rig is given these as it opens. Making a file costs more than filling one. */
const BRIEFED_FILES = ['/etc/gitconfig', '/root/.npmrc'];

/** Boots a machine from its kernel, uses it, and ends it, all within a time. */
export async function coldBoot(
  { shape, image, jailer, machinesFolder, folder, withinMs }: ColdBoot,
  use: Use,
): Promise<void> {
  const [disk, ram] = [join(folder, 'disk'), join(folder, 'ram')];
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
    yield* attempt((signal) => use({ keeper, guest: new Guest(link, withinMs), signal }));
  }).pipe(
    Effect.timeoutFail({ duration: withinMs, onTimeout: () => `It took more than ${formatDuration(withinMs)}.` }),
    Effect.scoped,
    Effect.either,
    Effect.runPromise,
  );
  if (Either.isLeft(outcome)) throw new BootFailure(`The machine did not boot: ${outcome.left}`, consoleTail);
}

async function bootPersistently(boot: ColdBoot, use: Use): Promise<void> {
  const giveUpAt = Date.now() + boot.withinMs;
  for (let attempt = 1; ; attempt++) {
    let booted = false;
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
  return bootPersistently(boot, async ({ keeper, guest, signal }) => {
    // The watch on ports, which is warmed below, speaks only once a command has run.
    for (const argv of [...boot.image.warmUp, [GUEST_BUSYBOX, 'true']]) {
      using stream = guest.open('exec', { argv }, signal);
      await stream.end();
      for await (const _ of stream);
    }
    if (boot.image.warmDriver) await guest.call('driver', boot.image.warmDriver, z.unknown(), { signal });
    const files = Object.fromEntries(BRIEFED_FILES.map((path) => [path, '']));
    await guest.call('brief', { env: {}, files, certificates: '\n', host_ports: [] }, z.unknown(), { signal });
    {
      using stream = guest.open('port.watch', {}, signal);
      await stream.readMessage();
    }
    await guest.call('warm', {}, z.unknown(), { signal });

    // QEMU's sandbox lets it start no program, so the state comes over a socket.
    const path = join(keeper.socketFolder, STATE_SOCKET);
    const server = createServer().listen(path);
    try {
      await once(server, 'listening');
      using qmp = await Qmp.connect(keeper);
      await qmp.execute('stop');
      const saved = once(server, 'connection', { signal }).then(([socket]) =>
        pipeline(socket, createWriteStream(join(boot.folder, 'state'))),
      );
      await Promise.all([saved, qmp.migrate('migrate', `unix:${path}`, signal)]);
    } finally {
      server.close();
    }
  });
}
