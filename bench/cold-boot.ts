import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { chooseJailer } from '../src/adapters/jailers/choose-jailer.js';
import { BOOT_ATTEMPTS, isBootCrash } from '../src/adapters/machines/boot-crash.js';
import { coldBoot } from '../src/adapters/qemu/cold-boot.js';
import type { Accelerator } from '../src/adapters/qemu/command-line.js';
import { findQemu } from '../src/adapters/qemu/installation.js';
import { machineKinds } from '../src/main/machine-kinds.js';
import { imagesOf } from '../src/main/machinery.js';
import type { Places } from '../src/main/places.js';
import { loadSetup } from '../src/main/plugins/set-up.js';
import type { Guest } from '../src/plugin/guest.js';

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
  attempts = BOOT_ATTEMPTS,
): Promise<number> {
  const { settings } = await loadSetup(places);
  const [kind] = machineKinds(settings, [name]);
  const [qemu, jail] = await Promise.all([findQemu(), chooseJailer('auto')]);
  if (!kind || !qemu || !jail.available) throw new Error('Run `rigyard doctor`.');
  const { image, memoryBytes, cpus } = kind;
  const shape = {
    qemu,
    accelerator,
    parts: await imagesOf(places, settings).parts(image, () => {}),
    memoryBytes,
    cpus,
  };
  const folder = mkdtempSync(join(places.home, 'cold-'));
  const start = performance.now();
  let ms = Number.NaN;
  await coldBoot(
    { shape, image, jailer: jail.jailer, machinesFolder: folder, folder, withinMs: 600_000 },
    async ({ guest, signal }) => {
      await work(guest, signal);
      ms = performance.now() - start;
    },
  ).catch(async (error: unknown) => {
    if (!isBootCrash(error) || attempts === 1) throw error;
    ms = await coldBootMs(places, accelerator, name, work, attempts - 1);
  });
  return ms;
}
