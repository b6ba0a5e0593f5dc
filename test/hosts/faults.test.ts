import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { Cluster, DATABASE } from '../support/cluster.js';
import { collect, eventually, ON_JAIL } from '../support/home.js';

const cluster = new Cluster();
const [a, b, c] = cluster.homes;
const A = 0;
const B = 1;
const C = 2;

beforeAll(() => cluster.create({ settings: () => ON_JAIL, lease: '5s', apart: true }));
beforeEach(() => cluster.settled());
afterAll(() => cluster.remove());

const failed = (rig) =>
  eventually(() =>
    rig.info().then(
      ({ state }) => state === 'failed',
      () => false,
    ),
  );
const isUnready = (home) => eventually(async () => (await home.http('GET', '/readyz')).status === 503);

test('a server that is cut off loses its rigs, cannot append when it returns, and ends their machines', async () => {
  const own = await a.rig({ conversation: 'cut' });
  const seen = b.yard.rig(own.id);
  await own.exec('true');
  const running = own.exec('until [ -e /never ]; do sleep 1; done').catch((error) => error);
  const relayed = seen.exec('sleep 600').catch((error) => error);
  await eventually(async () => (await seen.info()).running_actions.length === 2);
  await cluster.sever(A, B, C, DATABASE);

  expect(await relayed).toMatchObject({
    code: 'unavailable',
    message: expect.stringMatching(/host a stopped answering/),
  });
  await failed(seen);
  expect((await seen.info()).failure.reason).toMatch(/Its host, a, was lost/);
  await expect(own.exec('true')).rejects.toMatchObject({ code: 'unavailable' });
  const successor = await c.rig({ conversation: 'cut' });
  const history = await collect(seen.history());
  expect(history.slice(-3).map(({ type, data }) => data.outcome ?? type)).toEqual([
    'interrupted',
    'interrupted',
    'RigFailed',
  ]);
  expect(await a.keepers()).toHaveLength(1);

  await cluster.rejoin(A, B, C, DATABASE);
  await eventually(async () => (await a.leftovers()).length === 0);
  expect(await running).toMatchObject({ code: expect.stringMatching(/rig_closed|unavailable/) });
  await cluster.settled();
  await expect(own.exec('true')).rejects.toMatchObject({ code: 'rig_closed' });
  expect(await collect(own.history())).toEqual(history);
  expect((await a.rig({ conversation: 'cut' })).id).toBe(successor.id);
  expect((await collect(b.yard.audit({ type: 'HostLost' }))).map(({ data }) => data.name)).toContain('a');
});

test('in an outage of the database actions are refused and do not run; after it, no one is dead and nothing is lost', async () => {
  const rigs = await Promise.all(cluster.homes.map((home) => home.rig()));
  const feed = await c.yard.feed();
  const { version } = await rigs[0].info();
  const ending = rigs[0].exec('until [ -e /tmp/go ]; do sleep 0.1; done');
  await eventually(async () => (await rigs[0].info()).running_actions.length === 1);
  await rigs[0].exec('(sleep 1; touch /tmp/go) >/dev/null 2>&1 &');
  await cluster.sever(DATABASE, A, B, C);

  for (const home of cluster.homes) {
    await isUnready(home);
    expect((await home.http('GET', '/healthz')).status).toBe(200);
    for (const { id } of rigs)
      await expect(home.yard.rig(id).exec('touch /tmp/ran')).rejects.toMatchObject({
        code: 'unavailable',
        message: expect.stringMatching(/database cannot be reached/),
      });
  }
  expect((await a.cli(['host', 'ls'])).stderr).toMatch(/database cannot be reached/);
  await eventually(
    async () => (await cluster.sql('SELECT FROM hosts WHERE seen_at > now() - lease * 1.25')).length === 0,
  );
  await cluster.rejoin(DATABASE, A, B, C);
  await cluster.settled();

  await ending.catch((error) => expect(error.message).toMatch(/ran, but/));
  for (const rig of rigs) expect((await rig.exec('test -e /tmp/ran')).exit_code).toBe(1);
  const ends = (await collect(rigs[0].history(version))).filter(({ type }) => type === 'ActionEnded');
  expect(ends.map(({ data }) => data.outcome)).toEqual(['ok', 'ok', 'ok']);
  await rigs[1].close();
  for await (const { type, rig } of feed) if (type === 'RigClosed' && rig === rigs[1].id) break;
});

test('when only two servers cannot reach each other, their rigs live, and new ones go elsewhere', async () => {
  const rig = await a.rig({ conversation: 'apart' });
  await b.yard.drainHost('b');
  await cluster.sever(A, B);
  const refusal = { code: 'unavailable', message: expect.stringMatching(/host,? a\b/) };
  await expect(b.yard.rig(rig.id).exec('true')).rejects.toMatchObject(refusal);
  await expect(b.rig({ conversation: 'apart', slot: 'other' })).rejects.toMatchObject(refusal);
  expect(b.log).toContain(`The host a cannot be reached at ${cluster.lan.address(A)}:`);
  expect((await (await b.rig()).info()).host).toBe('c');
  expect((await c.yard.rig(rig.id).exec('true')).exit_code).toBe(0);
  await cluster.rejoin(A, B);
  await b.yard.resumeHost('b');
  expect((await b.yard.rig(rig.id).exec('true')).exit_code).toBe(0);
});

test('the rigs of a server that is killed fail, and its next start sweeps their machines', async () => {
  const { id } = await c.rig();
  await c.stop('SIGKILL');
  await failed(a.yard.rig(id));
  expect(await b.yard.hosts()).toMatchObject([{}, {}, { name: 'c', state: 'lost', rigs: 0 }]);
  await cluster.start(C);
  expect(await c.leftovers()).toEqual([]);
  expect((await c.yard.verifyAudit()).fault).toBeNull();
});
