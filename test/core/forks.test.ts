import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { isAgentsRig } from '../../src/actors/git/decide.js';
import { Outage } from '../../src/events/store/store.js';
import { forkRequest } from '../../src/protocol/checkpoints.js';
import { ADA, ADMIN, AGENT, BOB, GB, MINUTE, settle, standInCore, VIEWER } from '../support/stand-in-core.js';

const DAY = 24 * 60 * MINUTE;
const signal = new AbortController().signal;

async function setUp(options = {}) {
  const core = await standInCore(options);
  const live = (id) => core.rigs.live(OWNER, id);
  return {
    ...core,
    fork: async (id, caller = OWNER, request = {}) =>
      (await core.forks.fork(caller, id, forkRequest.parse(request), {})).rigs,
    save: (id, name?, caller = OWNER) => core.forks.checkpoint(caller, id, name, {}),
    rewind: (id, name?, caller = OWNER) => core.forks.rewind(caller, id, { checkpoint: name }, {}),
    reopen: ({ id }, caller = OWNER, place = {}) => core.checkpoints.open(caller, id, place, { signal }),
    rigOf: async (id) => (await live(id)).rig,
    machineOf: async (id) => core.backend.machines.get((await live(id)).connection.machineId),
    close: (id) => core.rigs.close(OWNER, id),
  };
}

test("a fork's stream names its parent and version, and the parent's names the forks", async () => {
  const core = await setUp();
  const id = await core.open({ conversation: 'c' });
  await core.rigs.park(OWNER, id, signal);
  const forks = await core.fork(id, AGENT, { count: ' 2 ' });
  const events = await core.events(id);
  expect(events.slice(-4).map(({ type }) => type)).toEqual(['RigWoken', 'ActionStarted', 'RigForked', 'ActionEnded']);
  expect(events.at(-2).data.rigs).toEqual(forks.map((fork) => fork.id));
  expect((await core.events(forks[0].id))[0].data.origin).toMatchObject({ rig: id, version: events.at(-3).version });
  expect((await core.start({ conversation: 'c', slot: forks[1].slot })).id).toBe(forks[1].id);
  expect((await core.act(forks[0].id, 'look')).text).toContain(`a fork of ${id}`);
});

test('the role and the control lock hold for each of the three, and refusals are recorded', async () => {
  const core = await setUp();
  const id = await core.open();
  const made = await core.save(id);
  await core.rigs.control(ADA, id, 'TakeControl');
  for (const [caller, code] of [
    [VIEWER, 'forbidden'],
    [AGENT, 'control_held'],
    [{ ...BOB, workspace: 'other' }, 'not_found'],
  ]) {
    const tries = [
      core.fork(id, caller),
      core.save(id, 'x', caller),
      core.rewind(id, null, caller),
      core.reopen(made, caller),
      core.checkpoints.remove(caller, made.id),
    ];
    expect(await Promise.all(tries.map((each) => each.catch((error) => error.code)))).toEqual(Array(5).fill(code));
  }
  expect((await core.types(id)).filter((type) => type === 'ActionRefused')).toHaveLength(7);
  expect(await core.fork(id, ADA)).toMatchObject([{ controller: null }]);
});

test('forks stay within the budget and the quota: all or none, and never at the cost of their parent', async () => {
  const core = await setUp({ budgetBytes: 4 * GB });
  const id = await core.open({}, ADA);
  const idle = await core.open({}, OWNER);
  await expect(core.fork(id, ADA, { count: 4 })).rejects.toMatchObject({ code: 'memory_short' });
  await core.admin.setQuota(OWNER, 'default', 'ada', { rigs: 3 });
  await expect(core.fork(id, AGENT, { count: 3 })).rejects.toMatchObject({ code: 'over_quota' });
  expect([(await core.rigs.list(OWNER)).length, core.backend.saved.size]).toEqual([2, 0]);

  const raced = await Promise.allSettled([core.fork(id, AGENT, { count: 2 }), core.fork(id, AGENT, { count: 2 })]);
  expect(raced.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  await core.fork(id, BOB);
  expect([(await core.info(idle)).close_reason, core.backend.machines.size]).toEqual(['evicted', 4]);
});

test('a copy evicts none of its family, and a new fork is in use', async () => {
  const core = await setUp({ budgetBytes: 3 * GB });
  const id = await core.open();
  const [child] = await core.fork(id, AGENT, { count: 2 });
  await expect(core.open()).rejects.toMatchObject({ code: 'memory_short' });
  await core.clock.advance(2 * MINUTE);
  await expect(core.fork(child.id)).rejects.toThrow('of the same family');
  await expect(core.rewind(child.id)).rejects.toThrow('does not inherit');
  await core.open();
  expect(await core.rigs.list(OWNER)).toHaveLength(3);
});

test('if one fork does not start, or the caller leaves, none stays', async () => {
  const core = await setUp();
  const id = await core.open();
  const restore = core.backend.restore.bind(core.backend);
  let count = 0;
  core.backend.restore = (...given) => (++count === 2 ? Promise.reject(new Error('It melted.')) : restore(...given));
  await expect(core.fork(id, OWNER, { count: 3 })).rejects.toThrow(/No new rig is open.*It melted/);

  core.backend.boot = new Promise(() => {});
  const leave = new AbortController();
  const forking = core.forks.fork(OWNER, id, { count: 2 }, { signal: leave.signal }).catch((error) => error.code);
  await expect.poll(async () => (await core.rigs.list(OWNER)).length).toBe(3);
  leave.abort();
  expect([await forking, core.backend.machines.size, core.backend.saved.size]).toEqual(['cancelled', 1, 0]);
});

test("no copy of a live rig, however far down, outlasts that rig's lifetime", async () => {
  const core = await setUp();
  const id = await core.open({}, AGENT);
  const { expires_at } = await core.info(id);
  await core.clock.advance(10 * MINUTE);
  const [child] = await core.fork(id, AGENT);
  const made = await core.save(child.id, 'x', AGENT);
  await core.checkpoints.keep(ADA, made.id, DAY);
  const copies = [child, ...(await core.fork(child.id, AGENT)), await core.reopen(made, AGENT)];
  expect(copies.map((rig) => rig.expires_at)).toEqual(Array(3).fill(expires_at));
  expect((await core.reopen(made, ADA)).expires_at > expires_at).toBe(true);
});

test('the marks that limit pushing are inherited, and a rewind clears none', async () => {
  const core = await setUp();
  const hands = async ({ id }) => (await core.rigOf(id)).changedBy.map(({ name }) => name);
  const id = await core.open({}, ADA);
  const made = await core.save(id, 'clean', BOB);
  expect([
    await hands((await core.fork(id, ADA))[0]),
    await hands((await core.fork(id, BOB))[0]),
    await hands({ id }),
  ]).toEqual([[], ['ada'], []]);
  await core.act(id, 'poke', AGENT);
  await core.rewind(id, 'clean', ADA);
  await core.checkpoints.keep(ADA, made.id, DAY);
  expect([await hands({ id }), await hands((await core.fork(id, ADA))[0])]).toEqual([['bot'], ['bot']]);

  const [agents] = await core.fork(id, AGENT);
  const [persons] = await core.fork(agents.id, ADA);
  expect([isAgentsRig(await core.rigOf(persons.id)), isAgentsRig(await core.rigOf(id))]).toEqual([true, false]);
  await core.close(id);
  expect(await hands(await core.reopen(made, ADA))).toEqual(['bot']);
});

test('checkpoints have names, go with their rig, and snapshots go when nothing refers to them', async () => {
  const core = await setUp({ snapshotBudgetBytes: 3 * GB });
  const id = await core.open();
  await expect(core.rewind(id)).rejects.toThrow('has none');
  (await core.machineOf(id)).memory = 'early';
  const first = await core.save(id, 'Caf\u00e9');
  (await core.machineOf(id)).memory = 'late';
  await expect(core.save(id, 'cafe\u0301')).rejects.toThrow('has a checkpoint');
  expect((await core.save(id)).name).toBe('checkpoint-2');
  const [fork] = await core.fork(id);
  await expect(core.save(id)).rejects.toMatchObject({ code: 'disk_short' });
  await expect(core.rewind(id, 'nothing')).rejects.toThrow('It has "Caf\u00e9", "checkpoint-2"');

  await core.act(id, 'look');
  await core.rewind(id, 'CAF\u00c9', ADA);
  expect((await core.act(id, 'look')).text).toContain('ada has rewound');
  await core.checkpoints.remove(OWNER, first.id);
  expect([(await core.machineOf(id)).memory, core.backend.saved.size]).toEqual(['early', 3]);
  await core.close(id);
  expect([await core.checkpoints.list(OWNER), [...core.backend.saved.values()]]).toEqual([[], ['late']]);
  await core.close(fork.id);
  expect([core.backend.saved.size, core.faults]).toEqual([0, []]);
});

test('a kept checkpoint outlasts its rig and its server, for whoever can see it, until it expires', async () => {
  const first = await setUp();
  const id = await first.open({ conversation: 'c', host_ports: [5432], allow: ['a.test'] }, OWNER);
  (await first.machineOf(id)).memory = 'then';
  const made = await first.save(id);
  const agent = { ...AGENT, conversation: 'c' };
  for (const caller of [agent, VIEWER])
    await expect(first.checkpoints.keep(caller, made.id, DAY)).rejects.toMatchObject({ code: 'forbidden' });
  await first.checkpoints.keep(ADA, made.id, DAY);
  for (const caller of [agent, BOB])
    await expect(first.checkpoints.remove(caller, made.id)).rejects.toThrow('ada keeps it');
  await first.stop();
  first.backend.saved.set('snap_stray', '');

  const core = await setUp({ after: first });
  await expect(core.reopen(made, { ...AGENT, conversation: 'other' })).rejects.toMatchObject({ code: 'not_found' });
  await core.clock.advance(DAY - MINUTE);
  const opened = await core.reopen(made, BOB, { slot: 'mine' });
  await expect(core.reopen(made, BOB, { slot: 'mine' })).rejects.toThrow('is open in "mine"');
  expect((await core.rigOf(opened.id)).spec).toMatchObject({ allow: ['a.test'], host_ports: [] });
  await core.clock.advance(MINUTE);
  await expect(core.reopen(made)).rejects.toMatchObject({ code: 'not_found' });
  expect([...core.backend.saved.values(), (await core.machineOf(opened.id)).memory]).toEqual(['then', 'then']);
  await core.close(opened.id);
  expect(core.backend.saved.size).toBe(0);
  expect((await core.history.audit(OWNER, { type: 'CheckpointReleased', after: null, limit: 9 })).events).toMatchObject(
    [{ data: { reason: 'expired' } }],
  );
});

test("a starting point serves its own workspace's usual opens, while it is kept", async () => {
  const core = await setUp();
  const id = await core.open();
  (await core.machineOf(id)).memory = 'prepared';
  const made = await core.save(id);
  await expect(core.checkpoints.setStartingPoint(ADMIN, made.id, true)).rejects.toThrow('Keep it first');
  await core.checkpoints.keep(ADA, made.id, 10 * MINUTE);
  await expect(core.checkpoints.setStartingPoint(ADA, made.id, true)).rejects.toMatchObject({ code: 'forbidden' });
  await core.checkpoints.setStartingPoint(ADMIN, made.id, true);
  await expect(core.checkpoints.remove(ADA, made.id)).rejects.toThrow('only an admin');

  const held = async (request, caller = AGENT) => (await core.machineOf(await core.open(request, caller))).memory;
  expect([
    await held({}),
    await held({ fresh: true }),
    await held({ memory: '2GB' }),
    await held({}, { ...BOB, workspace: 'other' }),
  ]).toEqual(['prepared', '', '', '']);
  expect(await core.family(OWNER, id)).toHaveLength(1);
  await core.clock.advance(10 * MINUTE);
  expect(await held({})).toBe('');
});

test('a server that dies in a rewind leaves the rig one machine, and the action one outcome', async () => {
  const first = await setUp();
  const id = await first.open();
  await first.save(id);
  (await first.machineOf(id)).memory = 'late';
  const restore = first.backend.restore.bind(first.backend);
  first.backend.restore = (...given) => restore(...given).then(() => new Promise(() => {}));
  void first.rewind(id);
  await settle();
  expect(first.backend.machines.size).toBe(2);

  const core = await setUp({ after: first });
  await core.act(id, 'look');
  expect([...core.backend.machines.values()].map(({ memory }) => memory)).toEqual(['late']);
  expect((await core.events(id)).filter(({ data }) => data.action === 'rewind').at(-1).data.outcome).toBe(
    'interrupted',
  );
});

test('a fork whose last append fails leaves no copy, once the store is back', async () => {
  let isDown = false;
  const wire = (core) => {
    const append = (stream, expected, events) => {
      isDown ||= events.some(({ type }) => type === 'RigForked');
      return isDown ? Promise.reject(new Outage('The store is down.')) : core.store.append(stream, expected, events);
    };
    return { ...core, store: { ...core.store, append } };
  };
  const core = await setUp({ wire });
  const id = await core.open();
  const forking = core.fork(id, OWNER, { count: 2 }).catch((error) => error);
  await expect.poll(() => isDown).toBe(true);
  await core.clock.advance(20_000);
  expect(await forking).toMatchObject({ code: 'unavailable' });
  isDown = false;
  await core.clock.advance(1000);
  await expect.poll(() => core.held().map((rig) => rig.id)).toEqual([id]);
});
