import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listProcesses } from '../src/adapters/host/process-table.js';
import type { Accelerator } from '../src/adapters/qemu/command-line.js';
import type { Guest } from '../src/plugin/guest.js';
import { coldBootMs } from './cold-boot.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, memoryOf, serve } from './home.js';

const OPENS = 7;
const COLD_BOOTS = 3;
const SETTLE_MS = 5000;
const MAX_PRIVATE_MB = 90;

async function runTrue(guest: Guest, signal: AbortSignal): Promise<void> {
  using stream = guest.open('exec', { argv: ['bash', '-c', 'true'] }, signal);
  await stream.readMessage();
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
  for (let round = 0; round < COLD_BOOTS; round++)
    coldBoots.push(await coldBootMs(places, accelerator, 'terminal', runTrue));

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
