import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { collect, ON_QEMU } from '../support/home.js';
import { planVisits } from './plan.js';
import { Visitors } from './visitors.js';
import { WatchedHome } from './watched-home.js';

const OPENS = Number(process.env.RIGYARD_TEST_SOAK ?? 0);
const SEED = Number(process.env.RIGYARD_TEST_SEED ?? 1);
/** The last server starts before the half. By this share of 40 opens or more, it has served each surface. */
const WARM = 0.65;
const MB = 1024 ** 2;
/** What compiled code and bounded caches may add to a warm process. */
const SLACK = { heapUsed: 2 * MB, external: MB, rss: 24 * MB };

function tally(items, nameOf) {
  const counts = {};
  for (const name of items.map(nameOf).sort()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

/** Once the spares and the callers' kept connections have gone, what each of the server's two processes holds. */
async function atRest(watched: WatchedHome) {
  const { home } = watched;
  expect.soft(await home.yard.rigs()).toEqual([]);
  await expect.poll(() => watched.leftovers(), { interval: 500 }).toEqual([]);
  const parent = home.server.pid;
  const worker = home.worker();
  const sockets = () =>
    [parent, worker].flatMap((pid) => watched.descriptors(pid).filter((each) => / \d+$/.test(each)));
  const { port } = new URL(home.url);
  // The one connection is the feed's.
  await expect.poll(sockets, { interval: 500 }).toEqual([`listens on ${port}`, `connection to ${port}`]);
  const held = async (pid) => ({ pid, descriptors: watched.descriptors(pid), ...(await watched.memory(pid)) });
  return { parent: await held(parent), worker: await held(worker) };
}

test.runIf(OPENS > 0)(
  `over ${OPENS} opens and a tenth as many kills with the seed ${SEED}, no acknowledged event is lost, and nothing leaks`,
  { timeout: 1_800_000 + OPENS * 20_000 },
  async () => {
    const watched = new WatchedHome(`${ON_QEMU}[pool]\nidle = "10s"\n`);
    const { home } = watched;
    await home.start();
    // No kill is to meet a template's boot, since the cache outlasts the test.
    for (const surface of ['terminal', 'browser', 'computer'])
      for (const backend of ['qemu', 'jail']) await (await home.yard.open({ surface, backend })).close();

    const visitors = new Visitors(watched);
    const { told, kills, surprises } = visitors;
    const feed = await home.yard.feed();
    onTestFinished(() => feed[Symbol.dispose]());
    const feeding = (async () => {
      for await (const { hash } of feed) told.fed.push(hash);
    })();

    const visits = planVisits(OPENS, SEED);
    const began = Date.now();
    const cut = Math.ceil(OPENS * WARM);
    await visitors.make(visits.slice(0, cut));
    expect.soft(surprises.splice(0)).toEqual([]);
    const warm = await atRest(watched);
    await visitors.make(visits.slice(cut));
    expect.soft(surprises).toEqual([]);
    const last = await atRest(watched);

    const events = await collect(home.yard.audit());
    const figures = ({ descriptors, heapUsed, external, rss }) =>
      `${descriptors.length} descriptors; heap, buffers, resident: ${[heapUsed, external, rss].map((bytes) => (bytes / MB).toFixed(1)).join(', ')} MB`;
    console.log({
      minutes: Math.round((Date.now() - began) / 6000) / 10,
      opens: tally(visits, ({ surface, backend }) => `${surface} on ${backend}`),
      kills: tally(kills, ({ victim, moment, amid }) => `${victim} ${amid ? 'amid' : 'after'} ${moment}`),
      machines: watched.machineCount,
      events: events.length,
      ends: tally([...told.ends.values()], String),
      outcomes: tally(
        events.filter(({ type }) => type === 'ActionEnded'),
        ({ data }) => data.outcome,
      ),
      parent: [warm.parent, last.parent].map(figures),
      worker: [warm.worker, last.worker].map(figures),
    });

    expect.soft(kills).toHaveLength(visits.filter(({ kill }) => kill).length);
    expect.soft(readFileSync(join(home.folder, 'server.log'), 'utf8')).not.toMatch(/has crashed|went unhandled/);
    await expect.poll(() => told.fed).toContain(events.at(-1).hash);
    feed[Symbol.dispose]();
    await feeding;
    expect.soft(told.faultsIn(events)).toEqual([]);
    for (const name of ['parent', 'worker']) {
      const { pid, descriptors } = warm[name];
      expect.soft(last[name], name).toMatchObject({ pid, descriptors });
      for (const [part, slack] of Object.entries(SLACK))
        expect.soft(last[name][part] - warm[name][part], `the growth of the ${name}'s ${part}`).toBeLessThan(slack);
    }

    expect(await home.stop()).toBe(0);
    await expect.poll(() => watched.leftovers()).toEqual([]);
    expect(await home.cli(['audit', 'verify'])).toMatchObject({ status: 0 });
  },
);
