import { setTimeout as sleep } from 'node:timers/promises';
import type { Accelerator } from '../src/adapters/qemu/host-qemu.js';
import type { Rigyard } from '../src/client/index.js';
import { coldBootMs, runTrue } from './cold-boot.js';
import { amount, type Figure, median, ratio, timeMs } from './figures.js';
import { machineProcesses, makeHome, SMALL, serve, totalMemoryOf } from './home.js';

const OPENS = 11;
const COLD_BOOTS = 3;
const SETTLE_MS = 5000;
const MAX_PRIVATE_MB = 90;

/** From an open to the end of its first command, and a later command. */
async function timeOpens(yard: Rigyard, before?: () => Promise<void>): Promise<[number, number]> {
  const [opens, commands]: [number[], number[]] = [[], []];
  for (let round = 0; round < OPENS; round++) {
    await before?.();
    const start = performance.now();
    await using rig = await yard.open({ surface: 'terminal' });
    await rig.exec('true');
    opens.push(performance.now() - start);
    for (let count = 0; count < 10; count++) commands.push(await timeMs(() => rig.exec('true')));
  }
  return [median(opens), median(commands)];
}

async function timePooledOpens(): Promise<[number, number]> {
  using places = makeHome(SMALL);
  await using server = await serve(places);
  await (await server.yard.open({ surface: 'terminal' })).close();
  return await timeOpens(server.yard, async () => {
    while ((await server.yard.usage()).pool.machines === 0) await sleep(500);
  });
}

export async function rigFigures(): Promise<Figure[]> {
  using places = makeHome();
  await using server = await serve(places);
  const unused = await server.yard.open({ surface: 'terminal' }, { onStage: console.error });
  await sleep(SETTLE_MS);
  const privateMb = totalMemoryOf(machineProcesses(places), 'Private_Dirty');
  const accelerator = (await unused.close()).accelerator as Accelerator;

  const pooled = await timePooledOpens();
  const unpooled = await timeOpens(server.yard);
  const coldBoots: number[] = [];
  for (let round = 0; round < COLD_BOOTS; round++)
    coldBoots.push(await coldBootMs(places, accelerator, 'terminal', runTrue));

  return [
    ratio(`open to first command from the pool, over one command (${accelerator})`, pooled, 'ms', { most: 2 }),
    ratio('the same, with the pool empty', unpooled, 'ms', { most: 10 }),
    ratio('cold boot, over that open', [median(coldBoots), unpooled[0]], 'ms', { least: 10 }),
    amount('Private_Dirty of an unused 512 MB rig', privateMb, 'MB', MAX_PRIVATE_MB),
  ];
}
