import { setTimeout as sleep } from 'node:timers/promises';
import { usageOf } from '../src/adapters/host/process-usage.js';
import type { Rig } from '../src/client/index.js';
import { amount, type Figure, median, ratio, timeMs } from './figures.js';
import { machineProcesses, makeHome, SMALL, serve, totalMemoryOf } from './home.js';

const RIGS = 50;
const SETTLE_MS = 10_000;
const WATCH_MS = 20_000;
const COMMANDS = 101;

async function commandMs(rig: Rig): Promise<number> {
  await sleep(SETTLE_MS);
  const times: number[] = [];
  while (times.length < COMMANDS) times.push(await timeMs(() => rig.exec('true')));
  return median(times);
}

export async function crowdFigures(): Promise<Figure[]> {
  using places = makeHome(`${SMALL}[rigs]\nmemory_budget = "${RIGS / 2}GB"\n`);
  await using server = await serve(places);
  const open = (): Promise<Rig> => server.yard.open({ surface: 'terminal' });
  const alone = await open();
  const aloneMs = await commandMs(alone);
  await alone.close();

  const rigs = await Promise.all(Array.from({ length: RIGS }, open));
  await sleep(SETTLE_MS);
  const pids = [server.parentPid, server.pid, ...machineProcesses(places)];
  const before = await usageOf(pids);
  const watchedMs = await timeMs(() => sleep(WATCH_MS));
  const cores = ((await usageOf(pids)).cpuMs - before.cpuMs) / watchedMs;
  const gigabytes = totalMemoryOf([server.parentPid, server.pid, ...machineProcesses(places)], 'Pss') / 1024;

  for (const { stdout } of await Promise.all(rigs.map((rig) => rig.exec('echo here'))))
    if (stdout !== 'here\n') throw new Error('A rig did not answer.');
  const crowdedMs = await commandMs(rigs[0] as Rig);
  return [
    amount(`PSS of ${RIGS} unused 512 MB rigs and their server`, gigabytes, 'GB', 4),
    amount('their processor time', cores, 'cores', 0.5),
    ratio(`one command with ${RIGS} live rigs, over the same with one rig`, [crowdedMs, aloneMs], 'ms', { most: 1.5 }),
  ];
}
