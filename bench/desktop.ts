import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { listProcesses } from '../src/adapters/host/process-table.js';
import type { Accelerator } from '../src/adapters/qemu/host-qemu.js';
import type { Rig } from '../src/client/index.js';
import type { Guest } from '../src/plugin/guest.js';
import { EMULATED_PACE } from '../src/surfaces/shared/picture/measures.js';
import { stillOf } from '../src/surfaces/computer/jpeg.js';
import { ScreenCopy } from '../src/surfaces/computer/screen-copy.js';
import type { StartRequest } from '../src/surfaces/computer/wire.js';
import { coldBootMs } from './cold-boot.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, serve } from './home.js';

const OPENS = 5;
const COLD_BOOTS = 3;
const SETTLE_MS = 5000;
const STILL_MS = 30_000;
const MAX_STILL_BYTES = 1024;
const TICK_MS = 10;

async function firstScreenshot(guest: Guest, signal: AbortSignal, pace: number): Promise<void> {
  await guest.call('brief', { env: {}, files: {}, certificates: '\n', host_ports: [] }, z.unknown());
  await guest.call('driver', { name: 'computer', request: { op: 'begin', pace } satisfies StartRequest }, z.unknown());
  await stillOf(await ScreenCopy.of(guest).take(signal));
}

function processorMs(pids: number[]): number {
  const ticks = pids.flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, 'latin1').replace(/.*\) /s, '').split(' ').slice(11, 13),
  );
  return ticks.reduce((sum, each) => sum + Number(each), 0) * TICK_MS;
}

async function stillFigures(rig: Rig, pids: number[]): Promise<Figure[]> {
  await rig.act({ action: 'launch', app: 'terminal' });
  await rig.act({ action: 'launch', app: 'editor', screenshot: true });
  const view = await rig.picture();
  let bytes = 0;
  const reading = (async (): Promise<void> => {
    for await (const event of view) bytes += 'jpeg' in event ? event.jpeg.length : JSON.stringify(event).length;
  })();
  await sleep(SETTLE_MS);
  const first = bytes;
  const before = processorMs(pids);
  if (first === 0) throw new Error('The viewer got no picture.');
  await sleep(STILL_MS);
  const sent = bytes - first;
  const share = (processorMs(pids) - before) / STILL_MS;
  view[Symbol.dispose]();
  await Promise.allSettled([reading]);

  const shots: number[] = [];
  for (let round = 0; round < OPENS; round++)
    shots.push(await timeMs(() => rig.act({ action: 'type', text: 'words ', screenshot: true })));
  const stated = (name: string, measured: string): Figure => ({ name, measured, goal: 'none', met: true });
  return [
    {
      name: 'sent to a viewer of a still desktop in 30 s',
      measured: `${sent} bytes`,
      goal: 'at most 1 KB',
      met: sent <= MAX_STILL_BYTES,
    },
    stated('processor time of that desktop and its server', `${(100 * share).toFixed(1)}% of a core`),
    stated('a word typed, to its settled screenshot', `${median(shots).toFixed(0)} ms`),
  ];
}

export async function desktopFigures(): Promise<Figure[]> {
  using places = makeHome();
  await using server = await serve(places);
  const request = { surface: 'computer' };
  const watched = await server.yard.open(request, { onStage: console.error });
  const machine = listProcesses().filter((each) => each.commandLine().includes(join(places.home, 'machines')));
  const still = await stillFigures(watched, [server.parentPid, server.pid, ...machine.map(({ pid }) => pid)]);
  const accelerator = (await watched.close()).accelerator as Accelerator;
  const pace = accelerator === 'tcg' ? EMULATED_PACE : 1;

  const [opens, coldBoots]: [number[], number[]] = [[], []];
  for (let round = 0; round < OPENS; round++) {
    const start = performance.now();
    await using rig = await server.yard.open(request);
    await rig.act({ action: 'screenshot' });
    opens.push(performance.now() - start);
    if (round < COLD_BOOTS) {
      await rig.close();
      coldBoots.push(
        await coldBootMs(places, accelerator, 'computer', (guest, signal) => firstScreenshot(guest, signal, pace)),
      );
    }
  }
  const name = `cold boot to first screenshot, over open to first screenshot (${accelerator})`;
  return [ratio(name, [median(coldBoots), median(opens)], 'ms', { least: 5 }), ...still];
}
