import { expect, test } from 'vitest';
import { REST_MS } from '../../src/actors/snapshots/step-taker.js';
import { bisect } from '../../src/client/bisect.js';
import { ADA, AGENT, BOB, GB, MINUTE, settle, standInCore } from '../support/stand-in-core.js';

const signal = new AbortController().signal;

async function stepped(options = {}, request = {}, opener = AGENT) {
  const core = await standInCore(options);
  const id = await core.open(request, opener);
  const machine = (rig = id) =>
    core.backend.machines.get(core.held().find((each) => each.id === rig).machine.machine_id);
  const change = async (memory: string, { rests = true, rig = id, caller = AGENT } = {}) => {
    const { action_id } = await core.act(rig, 'poke', caller);
    machine(rig).memory = memory;
    if (rests) await core.clock.advance(REST_MS);
    return action_id;
  };
  const rewind = (request) => core.forks.rewind(AGENT, id, request, {});
  const undo = () => rewind({ undo: true }).then(() => machine().memory);
  return { core, id, machine, change, rewind, undo, steps: () => core.checkpoints.list(ADA, id, true) };
}

test('a step follows each change that the rig comes to rest after, and nothing else', async () => {
  const { core, id, change, steps } = await stepped();
  await core.act(id, 'look');
  await core.clock.advance(MINUTE);
  expect(await steps()).toEqual([]);

  const first = await change('one');
  await change('two', { rests: false });
  const third = await change('three');
  await core.clock.advance(MINUTE);
  expect(await steps()).toMatchObject([
    { name: 'step-1', automatic: true, action_id: first, previous: null },
    { name: 'step-2', automatic: true, action_id: third },
  ]);
  expect(await core.checkpoints.list(ADA, id)).toEqual([]);
  // A step is no use of the rig, so it puts off nothing.
  await core.clock.advance(30 * MINUTE);
  expect([(await core.info(id)).close_reason, core.backend.saved.size]).toEqual(['idle', 0]);
});

test.each([
  ["a person's throwaway rig", {}, {}, ADA, 0],
  ["a person's lasting rig", {}, { lasting: true }, ADA, 1],
  ['a rig that asks for them', {}, { steps: true }, ADA, 1],
  ['a rig that turns them off', {}, { steps: false }, AGENT, 0],
  ['a server that turns them off', { stepsEnabled: false }, { lasting: true, steps: true }, ADA, 0],
])('the steps of %s', async (_what, options, request, opener, count) => {
  const { change, steps } = await stepped(options, request, opener);
  await change('one');
  expect(await steps()).toHaveLength(count);
});

test('an action does not wait for a step, which is taken afterwards', async () => {
  const { core, id, change, steps } = await stepped();
  core.backend.pause = new Promise(() => {});
  const action_id = await change('one');
  await core.act(id, 'look');
  expect(await steps()).toEqual([]);
  core.backend.pause = Promise.resolve();
  await core.clock.advance(REST_MS);
  expect(await steps()).toMatchObject([{ action_id }]);
  expect([core.backend.saved.size, core.faults]).toEqual([1, []]);
});

test('no step holds what a person did while they had control, until they hand back', async () => {
  const { core, id, change, steps } = await stepped();
  await core.rigs.control(ADA, id, 'TakeControl');
  await change('signed in', { caller: ADA });
  await change('signed out', { caller: ADA });
  await core.rigs.control(ADA, id, 'ReleaseControl');
  await core.clock.advance(REST_MS);
  expect(await steps()).toHaveLength(1);
  expect([...core.backend.saved.values()]).toEqual(['signed out']);
});

test('each undo goes one change further back, and any rewind can be undone', async () => {
  const { change, rewind, undo, machine } = await stepped();
  await change('one');
  await expect(undo()).rejects.toThrow('no step from before its last change');
  await change('two');
  await change('three');
  await change('wrecked', { rests: false });
  await expect(rewind({})).rejects.toThrow('has no named one. It has steps up to "step-3"');
  expect([await undo(), await undo()]).toEqual(['three', 'two']);

  const { before, text } = await rewind({ checkpoint: 'STEP-4' });
  expect([machine().memory, text]).toEqual(['wrecked', expect.stringContaining(`rewind to "${before.name}"`)]);
  expect(await undo()).toBe('two');
  await change('another three');
  expect([await undo(), await undo()]).toEqual(['two', 'one']);
});

test('an undo names the step before, since one more after a look at the rig would not get there', async () => {
  const { core, id, change, rewind, machine } = await stepped();
  await change('whole');
  await change('wrecked');
  await change('looked at');
  expect((await rewind({ undo: true })).text).toContain('To go further back, rewind to "step-1"');
  await change('looked at again');
  await rewind({ checkpoint: 'step-1' });
  expect(machine().memory).toBe('whole');
  const saved = (await core.events(id)).filter(({ type }) => type === 'StepSaved');
  expect(saved.filter(({ data }) => data.before_rewind).map(({ data }) => data.name)).toEqual(['step-4', 'step-6']);
});

test('after a rewind to a named checkpoint, an undo of the next change returns there', async () => {
  const { core, id, change, rewind, undo } = await stepped();
  await change('installed');
  await core.forks.checkpoint(AGENT, id, 'installed', {});
  await change('first try');
  await rewind({});
  await change('second try');
  expect([await undo(), await undo()]).toEqual(['installed', 'first try']);
});

test('a rewind names the pushes and the hosts that it cannot undo', async () => {
  const { core, id, change, rewind } = await stepped();
  const { mailbox } = await core.rigs.live(ADA, id);
  const reach = (host: string) => mailbox.count({ type: 'EgressAllowed', data: { host, port: 443, count: 1 } });
  reach('before.test');
  await change('one');
  reach('after.test');
  reach('after.test');
  const { not_undone, text } = await rewind({ checkpoint: 'step-1' });
  expect(not_undone).toEqual({ pushes: [], hosts: ['after.test:443'] });
  expect(text).toContain('reached after.test:443');
});

test('a rig whose machine died is rewound without booting what is left of it', async () => {
  const { core, change, undo, machine } = await stepped({}, { lasting: true }, ADA);
  await change('one');
  await change('wrecked', { rests: false });
  machine().lose('It shut itself down.');
  await settle();
  expect(await undo()).toBe('one');
  expect([core.backend.started, machine().lostPrograms]).toEqual([2, false]);
});

test('the latest steps are kept, and older ones are thinned', async () => {
  const { core, change, steps } = await stepped({ snapshotBudgetBytes: 1000 * GB });
  for (let count = 1; count <= 130; count++) await change(String(count));
  const numbers = (await steps()).map(({ name }) => Number(name.slice('step-'.length)));
  expect(numbers.slice(-32)).toEqual(Array.from({ length: 32 }, (_, index) => 99 + index));
  expect(numbers.slice(0, 4)).toEqual([1, 9, 17, 25]);
  expect([numbers.length, core.backend.saved.size]).toEqual([49, 49]);
  const all = await steps();
  expect(all.map(({ previous }) => previous)).toEqual([null, ...all.slice(0, -1).map(({ id }) => id)]);
});

test('steps keep to half of the disk budget, and give way to named checkpoints', async () => {
  const { core, id, change, steps } = await stepped({ snapshotBudgetBytes: 4 * GB });
  const names = async () => (await steps()).map(({ name }) => name);
  for (const memory of ['one', 'two', 'three']) await change(memory);
  expect(await names()).toEqual(['step-2', 'step-3']);
  for (const name of ['a', 'b', 'c']) await core.forks.checkpoint(AGENT, id, name, {});
  expect(await names()).toEqual(['step-3']);
  await core.forks.checkpoint(AGENT, id, 'd', {});
  await change('four');
  expect([await names(), (await core.info(id)).checkpoints.length, core.faults]).toEqual([[], 4, []]);
});

test('a promoted fork gives its parent its machine, and the marks that limit pushing', async () => {
  const { core, id, change, machine, undo } = await stepped({}, { conversation: 'c', lasting: true }, ADA);
  await change('parent', { caller: ADA });
  const forks = (await core.forks.fork(ADA, id, { count: 3 }, {})).rigs.map((rig) => rig.id);
  await change('best', { rig: forks[1], caller: BOB });

  await core.rigs.control(BOB, id, 'TakeControl');
  await expect(core.forks.promote(ADA, forks[1], {}, {})).rejects.toMatchObject({ code: 'control_held' });
  await core.rigs.control(BOB, id, 'ReleaseControl');
  await expect(core.forks.promote(ADA, id, {}, {})).rejects.toThrow('is not a fork');

  const { rig } = await core.forks.promote(ADA, forks[1], { close_others: true }, {});
  expect(rig).toMatchObject({ id, slot: 'default', lasting: true });
  expect(machine().memory).toBe('best');
  expect(core.held()).toMatchObject([{ id, changedBy: [{ name: 'bob' }] }]);
  expect(await undo()).toBe('parent');
});

test('a hibernation is the step of the change before it', async () => {
  const { core, id, change, steps } = await stepped({}, { lasting: true }, ADA);
  const action_id = await change('one', { rests: false });
  await core.lasting.hibernate(ADA, id, signal);
  expect([await steps(), core.backend.saved.size]).toMatchObject([[{ action_id }], 1]);
});

test('bisect finds each place in a line of steps or after it, and skips those that were undone', async () => {
  const line = Array.from({ length: 9 }, (_, at) => ({ id: `s${at}`, at, previous: at > 0 ? `s${at - 1}` : null }));
  const undone = { id: 'undone', at: 99, previous: 's2' };
  for (let broken = 0; broken <= line.length + 1; broken++) {
    const tried = [];
    const found = await bisect(
      [...line, undone],
      's8',
      async (step) => {
        const at = step?.at ?? line.length;
        return { exit_code: at < broken ? 0 : 1, stdout: `at ${at}` };
      },
      ({ id }) => tried.push(id),
    );
    expect(found).toEqual({
      first_failing: line[broken] ?? null,
      last_passing: line[Math.min(broken, line.length) - 1] ?? null,
      failure: broken <= line.length ? { exit_code: 1, stdout: `at ${broken}` } : null,
    });
    expect(tried.length).toBeLessThanOrEqual(5);
  }
});
