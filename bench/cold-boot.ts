import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import { isBootCrash, retryBoot } from '../src/adapters/machines/boot-crash.js';
import { runTask, step } from '../src/adapters/machines/task.js';
import { coldBoot } from '../src/adapters/qemu/cold-boot.js';
import type { Accelerator } from '../src/adapters/qemu/host-qemu.js';
import { findJailedQemu } from '../src/adapters/qemu/installation.js';
import { bootableMemory } from '../src/adapters/qemu/memory-size.js';
import { machineKinds } from '../src/main/machine-kinds.js';
import { imagesOf } from '../src/main/backends.js';
import type { Places } from '../src/home/places.js';
import { loadSetup } from '../src/plugin-host/loading/set-up.js';
import { Guest } from '../src/plugin/guest.js';

export async function runTrue(guest: Guest, signal: AbortSignal): Promise<void> {
  using stream = guest.open('exec', { argv: ['bash', '-c', 'true'] }, signal);
  await stream.readMessage();
}

/** From the start of QEMU on the kernel of that surface or engine, to the end of some work in it. */
export async function coldBootMs(
  places: Places,
  accelerator: Accelerator,
  name: string,
  work: (guest: Guest, signal: AbortSignal) => Promise<void>,
): Promise<number> {
  const { settings } = await loadSetup(places);
  const [kind] = machineKinds(settings, [name]);
  const tools = await findJailedQemu('auto');
  if (!kind || !tools.available) throw new Error('Run `rigyard doctor`.');
  const { image, memoryBytes, cpus } = kind;
  const shape = {
    qemu: tools.qemu,
    accelerator,
    parts: await imagesOf(places, settings).parts(image, () => {}),
    memoryBytes: bootableMemory(memoryBytes),
    cpus,
  };
  const folder = mkdtempSync(join(places.home, 'cold-'));
  const boot = { shape, image, jailer: tools.jailer, machinesFolder: folder, folder, withinMs: 600_000 };
  let ms = Number.NaN;
  const attempt = Effect.suspend(() => {
    const start = performance.now();
    return coldBoot(boot, (_keeper, link) =>
      step(async (signal) => {
        await work(new Guest(link, boot.withinMs), signal);
        ms = performance.now() - start;
      }),
    );
  });
  await runTask(retryBoot(attempt, async (error) => isBootCrash(error)));
  return ms;
}
