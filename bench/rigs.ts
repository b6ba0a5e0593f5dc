import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { choose } from '../src/actors/supervisor.js';
import { listProcesses } from '../src/adapters/host/process-table.js';
import { chooseJailer } from '../src/adapters/jailers/choose-jailer.js';
import { coldBoot } from '../src/adapters/qemu/cold-boot.js';
import type { Accelerator } from '../src/adapters/qemu/command-line.js';
import { findQemu } from '../src/adapters/qemu/installation.js';
import { imageOf } from '../src/plugin/surface.js';
import { imagesOf } from '../src/main/machinery.js';
import type { Places } from '../src/main/places.js';
import { parseSettings } from '../src/main/settings.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, memoryOf, SETTINGS, serve } from './home.js';

const OPENS = 7;
const COLD_BOOTS = 3;
const SETTLE_MS = 5000;
const MAX_PRIVATE_MB = 90;

/** From the start of QEMU on the kernel, to the end of one `true`. */
async function coldBootMs(places: Places, accelerator: Accelerator): Promise<number> {
  const settings = parseSettings(SETTINGS);
  const surface = choose(settings.surfaces, 'surface', 'terminal');
  const { memoryBytes, cpus } = surface;
  const image = imageOf(surface);
  const [qemu, jail] = await Promise.all([findQemu(), chooseJailer('auto')]);
  if (!qemu || !jail.available) throw new Error('Run `rigyard doctor`.');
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
      using stream = guest.open('exec', { argv: ['bash', '-c', 'true'] }, signal);
      await stream.readMessage();
      ms = performance.now() - start;
    },
  );
  return ms;
}

export async function rigFigures(): Promise<Figure[]> {
  using places = makeHome();
  await using server = await serve(places);
  const unused = await server.yard.open({ surface: 'terminal' }, { onStage: console.error });
  await sleep(SETTLE_MS);
  const machine = listProcesses().filter((each) => each.commandLine().includes(join(places.home, 'machines')));
  const privateMb = machine.reduce((sum, { pid }) => sum + memoryOf(pid, 'Private_Dirty'), 0);
  const accelerator = (await unused.close()).accelerator as Accelerator;

  const [opens, commands, coldBoots]: [number[], number[], number[]] = [[], [], []];
  for (let round = 0; round < OPENS; round++) {
    const start = performance.now();
    await using rig = await server.yard.open({ surface: 'terminal' });
    await rig.exec('true');
    opens.push(performance.now() - start);
    for (let count = 0; count < 10; count++) commands.push(await timeMs(() => rig.exec('true')));
  }
  for (let round = 0; round < COLD_BOOTS; round++) coldBoots.push(await coldBootMs(places, accelerator));

  return [
    ratio(`open to first command, over one command (${accelerator})`, [median(opens), median(commands)], 'ms', {
      most: 20,
    }),
    ratio('cold boot, over open to first command', [median(coldBoots), median(opens)], 'ms', { least: 10 }),
    {
      name: 'Private_Dirty of an unused 512 MB rig',
      measured: `${privateMb.toFixed(0)} MB`,
      goal: `at most ${MAX_PRIVATE_MB} MB`,
      met: privateMb <= MAX_PRIVATE_MB,
    },
  ];
}
