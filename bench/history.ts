import { setTimeout as sleep } from 'node:timers/promises';
import type { AuditFilter } from '../src/client/index.js';
import type { Places } from '../src/home/places.js';
import { isoTime } from '../src/protocol/units.js';
import { type Figure, inTurns, median, ratio } from './figures.js';
import { makeHome, memoryOf, serve } from './home.js';
import { commitOf, FIRST_AT, LIFE_MS, storeRigs } from './stored-rigs.js';

const FEW_RIGS = 100;
const MANY_RIGS = 10_000;
const STARTS = 5;
const SETTLE_MS = 2000;
const PAGES = 31;

/** Each finds as much in a short log as in a long one, around the rig in its middle. */
function filtersFor(rigs: number): AuditFilter[] {
  const middle = rigs / 2;
  const since = isoTime(FIRST_AT + middle * LIFE_MS);
  const until = isoTime(FIRST_AT + (middle + 20) * LIFE_MS);
  return [
    { person: 'person3' },
    { agent: 'agent3' },
    { conversation: `talk${middle / 2}` },
    { rig: `rig_${middle}` },
    { type: 'RigClosed' },
    { host: 'h2.test' },
    { commit: commitOf(middle).slice(0, 8) },
    { since, until },
    { until },
    { person: 'person3', type: 'ActionStarted' },
    { person: 'person3', type: 'ControlTaken' },
    { host: 'h2.test', type: 'EgressRefused' },
    { agent: 'agent3', since, until },
    { host: 'h2.test', person: 'nobody' },
  ];
}

async function auditFigure(short: Places, long: Places): Promise<Figure> {
  await using few = await serve(short);
  await using many = await serve(long);
  const page = { order: 'newest', limit: 100 } as const;
  let worst: [number, number] = [0, 1];
  for (const [index, filter] of filtersFor(MANY_RIGS).entries()) {
    const times = await inTurns(
      PAGES,
      () => many.yard.auditPage({ ...filter, ...page }),
      () => few.yard.auditPage({ ...filtersFor(FEW_RIGS)[index], ...page }),
    );
    const pair: [number, number] = [median(times[0]), median(times[1])];
    console.error(Object.keys(filter).join(), pair);
    if (pair[0] / pair[1] > worst[0] / worst[1]) worst = pair;
  }
  return ratio('a filtered audit page, 1,000,000 events over 10,000', worst, 'ms', { most: 3 });
}

export async function historyFigures(): Promise<Figure[]> {
  using empty = makeHome();
  using short = makeHome();
  using full = makeHome();
  console.error('storing a million events');
  await storeRigs(short, FEW_RIGS);
  await storeRigs(full, MANY_RIGS);

  const runs: { places: Places; ms: number; mb: number }[] = [];
  for (let round = 0; round < STARTS; round++) {
    for (const places of [empty, full]) {
      const start = performance.now();
      await using server = await serve(places);
      const ms = performance.now() - start;
      await sleep(SETTLE_MS);
      runs.push({ places, ms, mb: memoryOf(server.parentPid, 'Rss') + memoryOf(server.pid, 'Rss') });
    }
  }
  const of = (places: Places, key: 'ms' | 'mb'): number =>
    median(runs.filter((run) => run.places === places).map((run) => run[key]));
  return [
    ratio('server start, 1,000,000 events over none', [of(full, 'ms'), of(empty, 'ms')], 'ms', { most: 2 }),
    ratio('server memory, 1,000,000 events over none', [of(full, 'mb'), of(empty, 'mb')], 'MB', { most: 2 }),
    await auditFigure(short, full),
  ];
}
