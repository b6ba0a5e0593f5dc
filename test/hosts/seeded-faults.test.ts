import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { EVERYTHING } from '../support/scope.js';
import { signalProcess } from '../../src/adapters/host/process-table.js';
import { Cluster, DATABASE } from '../support/cluster.js';
import { collect, eventually, ON_JAIL } from '../support/home.js';

const SEED = Number(process.env.RIGYARD_TEST_SEED ?? 1);
/** By default, three rounds of every kind. */
const FAULTS = Number(process.env.RIGYARD_TEST_FAULTS ?? (EVERYTHING ? 50 : 24));
const NODES = [0, 1, 2];
const PATIENCE_MS = 5000;

/** Each begins a fault, and gives what ends it. `long` ones last until the victim has been declared dead. */
const faultsOf = (cluster: Cluster) => ({
  async kill(node) {
    await cluster.homes[node].stop('SIGKILL');
    return () => cluster.start(node);
  },
  async freeze(node) {
    const pid = cluster.homes[node].worker();
    signalProcess(pid, 'SIGSTOP');
    return () => signalProcess(pid, 'SIGCONT');
  },
  async isolate(node) {
    const others = [...NODES.filter((each) => each !== node), DATABASE];
    await cluster.sever(node, ...others);
    return () => cluster.rejoin(node, ...others);
  },
  async cutFromDatabase(node) {
    await cluster.sever(node, DATABASE);
    return () => cluster.rejoin(node, DATABASE);
  },
  /** What it writes arrives, and it never hears so. */
  async deafen(node) {
    await cluster.lan.cut(DATABASE, node);
    return () => cluster.lan.mend(DATABASE, node);
  },
  async cutFromPeer(node) {
    await cluster.sever(node, (node + 1) % 3);
    return () => cluster.rejoin(node, (node + 1) % 3);
  },
  async crashDatabase() {
    await cluster.postgres.crash();
    return () => cluster.postgres.start();
  },
  async dropConnections() {
    await cluster.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'rigyard'");
    return () => {};
  },
});
const SILENCING = ['kill', 'freeze', 'isolate', 'cutFromDatabase', 'deafen'];

/** Callers that never stop, each on any server. They keep all that they were told had been done. */
class Callers {
  readonly told = { rigs: new Set<string>(), closed: new Set<string>(), actions: new Set<string>() };
  readonly surprises = [];
  tries = 0;
  private stopped = false;
  private running;

  start(cluster: Cluster) {
    const steps = fc.record({ node: fc.nat(2), other: fc.nat(2), key: fc.nat(3), close: fc.nat(5) });
    this.running = NODES.map(async (caller) => {
      const plan = fc.sample(fc.noBias(steps), { seed: SEED * 10 + caller, numRuns: 1000 });
      for (let turn = 0; !this.stopped; turn++, this.tries++)
        await Promise.all([this.step(cluster, plan[turn % plan.length]), sleep(100)]);
    });
    return this;
  }

  async stop() {
    this.stopped = true;
    await Promise.all(this.running);
  }

  private async step({ homes }: Cluster, { node, other, key, close }) {
    const call = async (home, method, path, body?) => {
      const asking = home.http(method, path, { body }).catch(() => undefined);
      const reply = await Promise.race([asking, sleep(PATIENCE_MS / 5)]);
      // One that is slow goes on beside the next step, and counts when it comes.
      void asking.then((late) => late && this.note(method, path, late));
      return reply?.status === 200 ? reply.body : undefined;
    };
    const rig = await call(homes[node], 'POST', '/v1/rigs', { surface: 'terminal', conversation: `key${key}` });
    if (!rig) return;
    await call(homes[other], 'POST', `/v1/rigs/${rig.id}/actions`, { action: 'exec', command: 'true' });
    if (close === 0) await call(homes[node], 'DELETE', `/v1/rigs/${rig.id}`);
  }

  private note(method, path, { status, body }) {
    if (status !== 200) {
      if (!['unavailable', 'rig_closed', 'busy'].includes(body?.code)) this.surprises.push({ method, path, body });
    } else if (body.action_id) this.told.actions.add(body.action_id);
    else this.told[method === 'DELETE' ? 'closed' : 'rigs'].add(body.id);
  }
}

/** Reads the database's own rows, in order. */
function faultsIn(rows, told: Callers['told']) {
  const faults = [];
  const liveByKey = new Map();
  const writers = new Map();
  const outcomes = new Map();
  const over = new Set();
  for (const { position, stream, epoch, body } of rows) {
    const { type, data, conversation } = JSON.parse(body);
    const fault = (what) => faults.push(`${position} ${stream} ${type}: ${what}`);
    const id = stream.split(':')[1];
    if (/^(rig|recording):/.test(stream)) {
      if (epoch < (writers.get(id) ?? 0)) fault('an earlier owner wrote after a later one');
      writers.set(id, epoch);
    }
    if (!stream.startsWith('rig:')) continue;
    if (over.has(id)) fault('it comes after the end');
    if (type === 'RigRequested') {
      if (liveByKey.has(conversation)) fault(`${liveByKey.get(conversation)} has its key`);
      liveByKey.set(conversation, id);
    }
    if (type === 'RigClosed' || type === 'RigFailed') {
      over.add(id);
      liveByKey.delete(conversation);
    }
    if (type === 'ActionStarted') outcomes.set(data.action_id, []);
    if (type === 'ActionEnded') outcomes.get(data.action_id).push(data.outcome);
  }
  for (const [id, ends] of outcomes) if (ends.length !== 1) faults.push(`${id} has the outcomes [${ends}]`);
  for (const id of told.actions)
    if (outcomes.get(id)?.[0] !== 'ok') faults.push(`${id} was acknowledged, and is not in the log as done`);
  for (const id of [...told.rigs, ...told.closed])
    if (!over.has(id)) faults.push(`${id} was acknowledged, and has no whole history`);
  return faults;
}

test(`over ${FAULTS} faults with the seed ${SEED}, no acknowledged event is lost, no stream has two writers, and no key two live rigs`, {
  timeout: FAULTS * 20_000,
}, async () => {
  const cluster = new Cluster();
  onTestFinished(() => cluster.remove());
  await cluster.create({ settings: () => ON_JAIL, lease: '1s', apart: true });
  const faults = faultsOf(cluster);
  const kinds = Object.keys(faults);
  const plan = fc.sample(fc.noBias(fc.record({ shift: fc.nat(kinds.length), node: fc.nat(2), long: fc.boolean() })), {
    seed: SEED,
    numRuns: FAULTS,
  });
  const callers = new Callers().start(cluster);
  onTestFinished(() => callers.stop());
  const moreTries = (count, from = callers.tries) => eventually(() => callers.tries >= from + count);

  for (const [index, { node, long }] of plan.entries()) {
    // Each round has every kind once.
    const kind = kinds[(index + plan[index - (index % kinds.length)].shift) % kinds.length];
    const done = callers.told.actions.size;
    await eventually(() => callers.told.actions.size > done);
    const end = await faults[kind](node);
    const isLost = async () =>
      (await cluster.sql("SELECT FROM hosts WHERE state = 'lost' AND card ->> 'name' = $1", 'abc'[node])).length > 0;
    await (long && SILENCING.includes(kind) ? eventually(isLost) : moreTries(2));
    await end();
  }
  await callers.stop();
  await cluster.settled();

  const [{ yard }] = cluster.homes;
  await eventually(async () => {
    await Promise.allSettled((await yard.rigs().catch(() => [])).map(({ id }) => yard.rig(id).close()));
    return (await cluster.sql('SELECT FROM claims')).length === 0;
  });
  for (const home of cluster.homes) await eventually(async () => (await home.leftovers()).length === 0);
  const rows = await cluster.sql('SELECT * FROM events ORDER BY position');
  expect([...faultsIn(rows, callers.told), ...callers.surprises]).toEqual([]);
  expect(rows.filter(({ body }) => body.includes('was lost')).length).toBeGreaterThan(0);
  await expect.poll(() => yard.verifyAudit()).toMatchObject({ fault: null });
  await expect
    .poll(async () => (await collect(yard.audit({ type: 'RigRequested' }))).length)
    .toBe(rows.filter(({ body }) => body.includes('"type":"RigRequested"')).length);
});
