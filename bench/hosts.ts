import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Rig } from '../src/client/index.js';
import { Postgres } from '../test/support/postgres.js';
import { amount, type Figure, inTurns, median, ratio } from './figures.js';
import { makeHome, NO_POOL, serve } from './home.js';

const ROUNDS = 301;
const BLOCKS = 3;
const BLOCK_MS = 3000;
const RIGS_EACH = 8;
const SERVERS = [1, 2, 3];

async function perSecond(block: () => Promise<number[]>): Promise<number> {
  const rates: number[] = [];
  for (let round = 0; round < BLOCKS; round++) rates.push(((await block()).reduce((a, b) => a + b) * 1000) / BLOCK_MS);
  return median(rates);
}

async function storeFigures(url: string): Promise<Figure[]> {
  const appenders = SERVERS.map((host) => fork(join(import.meta.dirname, 'appender.ts'), [url, `h${host}`]));
  await Promise.all(appenders.map((child) => once(child, 'message')));
  const rate = (servers: number, count: number): Promise<number> =>
    perSecond(() =>
      Promise.all(
        appenders.slice(0, servers).map(async (child) => {
          child.send({ count, ms: BLOCK_MS });
          return Number((await once(child, 'message'))[0]);
        }),
      ),
    );
  const figures: Figure[] = [];
  for (const count of [1, 20])
    for (const servers of SERVERS)
      figures.push(
        amount(`appends, the store alone: ${servers} x ${count} writers`, await rate(servers, count), 'a second'),
      );
  for (const child of appenders) child.disconnect();
  return figures;
}

/** Each request stores one event, and asks nothing of the guest. */
async function toggle(rig: Rig): Promise<number> {
  let appends = 0;
  for (const end = performance.now() + BLOCK_MS; performance.now() < end; appends += 2) {
    await rig.takeControl();
    await rig.releaseControl();
  }
  return appends;
}

async function serverFigures(url: string): Promise<Figure[]> {
  process.env.RIGYARD_SECRET_KEY = 'ab'.repeat(32);
  const settings = `[rigs]\nmemory_budget = "100GB"\n[store]\nurl = "${url}"\n${NO_POOL}`;
  using first = makeHome(settings);
  using second = makeHome(settings);
  using third = makeHome(settings);
  await using a = await serve(first);
  await using b = await serve(second);
  await using c = await serve(third);
  const figures: Figure[] = [];

  for (const backend of ['qemu', 'jail']) {
    await using own = await a.yard.open({ surface: 'terminal', backend });
    const relayed = b.yard.rig(own.id);
    const run = (rounds: number): Promise<[number[], number[]]> =>
      inTurns(
        rounds,
        () => relayed.exec('true'),
        () => own.exec('true'),
      );
    await run(ROUNDS / 3);
    const [far, near] = await run(ROUNDS);
    figures.push(
      ratio(
        `one \`true\` through another server, over one through its own server (\`${backend}\`)`,
        [median(far), median(near)],
        'ms',
        { most: 1.5 },
      ),
    );
  }

  const rigs: Rig[] = [];
  for (const [index, { yard }] of [a, b, c].entries()) {
    for (let count = 0; count < RIGS_EACH; count++)
      rigs.push(await yard.open({ surface: 'terminal', backend: 'jail' }));
    figures.push(
      amount(
        `appends over REST: ${index + 1} x ${RIGS_EACH} rigs`,
        await perSecond(() => Promise.all(rigs.map(toggle))),
        'a second',
      ),
    );
  }
  return figures;
}

export async function hostFigures(): Promise<Figure[]> {
  const postgres = await new Postgres().create({ durable: true });
  try {
    return [...(await serverFigures(await postgres.database())), ...(await storeFigures(await postgres.database()))];
  } finally {
    await postgres.remove();
  }
}
