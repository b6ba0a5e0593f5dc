import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { ADA, AGENT, BOB, GB, MINUTE, settle, standInCore, VIEWER } from '../support/stand-in-core.js';

const DAY = 24 * 60 * MINUTE;
const signal = new AbortController().signal;
const stateOf = async (core, id) => (await core.info(id)).state;
const machineOf = (core, id) => core.backend.machines.get(core.held().find((rig) => rig.id === id).machine.machine_id);

async function lastingRig(options = {}, request = {}) {
  const core = await standInCore(options);
  const id = await core.open({ lasting: true, ...request });
  machineOf(core, id).memory = 'the dev server';
  return { core, id };
}

test('an idle lasting rig parks, then hibernates, and an action wakes it as it was', async () => {
  const { core, id } = await lastingRig({}, { conversation: 'c' });
  await core.act(id, 'look');
  expect(machineOf(core, id).isDurable).toBe(true);
  expect(await core.info(id)).toMatchObject({
    closes_at: '2030-01-31T00:00:00.000Z',
    hibernates_at: '2030-01-01T00:30:00.000Z',
  });
  await core.clock.advance(16 * MINUTE);
  expect(await stateOf(core, id)).toBe('parked');
  await core.clock.advance(15 * MINUTE);
  expect(await core.rigs.list(ADA)).toMatchObject([
    { id, state: 'hibernated', hibernation: { reason: 'idle', lost_memory: null } },
  ]);
  expect([core.backend.machines.size, core.hasWork()]).toEqual([0, false]);

  // Neither a look, an open of its slot nor a refused action wakes it.
  expect(await core.start({ conversation: 'c' })).toMatchObject({ id, state: 'hibernated' });
  await expect(core.act(id, 'poke', VIEWER)).rejects.toMatchObject({ code: 'forbidden' });
  expect(await stateOf(core, id)).toBe('hibernated');

  const replies = await Promise.all([core.act(id, 'poke', ADA), core.act(id, 'look', ADA)]);
  expect(replies.map(({ warning }) => warning)).toEqual([undefined, undefined]);
  expect(machineOf(core, id)).toMatchObject({ memory: 'the dev server', frozen: false, isDurable: true });
  expect((await core.types(id)).filter((type) => type === 'RigWoken')).toHaveLength(1);
  expect(core.faults).toEqual([]);
});

test('a stopping server hibernates it, cancels its actions, and closes the throwaway rig beside it', async () => {
  const { core, id } = await lastingRig();
  const other = await core.open();
  const hanging = core.act(id, 'hang').catch((error) => error);
  await settle();
  await core.stop();
  expect(await hanging).toMatchObject({ code: 'cancelled', message: expect.stringContaining('as the server stopped') });
  expect(core.backend.machines.size).toBe(0);

  const next = await standInCore({ after: core });
  expect([await stateOf(next, id), await stateOf(next, other)]).toEqual(['hibernated', 'closed']);
  await (await next.watch(id, ADA)).leave();
  expect(machineOf(next, id).memory).toBe('the dev server');
});

test('only a person or an agent with the grant makes a rig lasting, and its lifetime is set once', async () => {
  const core = await standInCore();
  await expect(core.open({ lasting: true }, AGENT)).rejects.toMatchObject({ code: 'forbidden' });
  expect((await core.start({ lasting: true }, { ...AGENT, lasting: true })).lasting).toBe(true);

  const id = await core.open({}, AGENT);
  await expect(core.lasting.make(AGENT, id, signal)).rejects.toMatchObject({ code: 'forbidden' });
  await expect(core.lasting.hibernate(ADA, id, signal)).rejects.toThrow('Only a lasting rig hibernates');
  await core.clock.advance(MINUTE);
  const { expires_at } = await core.lasting.make(ADA, id, signal);
  expect(expires_at).toBe('2030-01-31T00:01:00.000Z');
  await core.clock.advance(29 * DAY);
  await core.act(id, 'poke');
  expect((await core.lasting.make(ADA, id, signal)).expires_at).toBe(expires_at);

  const [fork] = (await core.forks.fork(ADA, id, {}, {})).rigs;
  expect(fork.lasting).toBe(false);
  await core.clock.advance(DAY + MINUTE);
  expect(await core.info(id)).toMatchObject({ state: 'closed', close_reason: 'lifetime' });
  expect([core.backend.saved.size, core.backend.machines.size]).toEqual([0, 0]);
});

test('eviction hibernates it, and a wake with no room says so and loses nothing', async () => {
  const { core, id } = await lastingRig({ budgetBytes: GB });
  const other = await core.open({}, BOB);
  expect((await core.info(other)).notes).toEqual([expect.stringContaining(`${id} was hibernated`)]);
  await core.act(other, 'poke', BOB);
  await expect(core.act(id, 'poke', ADA)).rejects.toMatchObject({
    code: 'memory_short',
    message: expect.stringContaining('stays hibernated, and has lost nothing'),
  });

  await core.clock.advance(2 * MINUTE);
  await core.act(id, 'poke', ADA);
  expect(machineOf(core, id).memory).toBe('the dev server');
  expect((await core.info(other)).close_reason).toBe('evicted');
});

test('a hibernated rig counts against the quota of rigs, and only a wake against that of memory', async () => {
  const { core, id } = await lastingRig();
  await core.lasting.hibernate(ADA, id, signal);
  await core.admin.setQuota(OWNER, 'default', 'ada', { rigs: 2, memory: GB });
  const other = await core.open();
  await expect(core.act(id, 'poke', ADA)).rejects.toMatchObject({ code: 'over_quota' });
  await core.admin.setQuota(OWNER, 'default', 'ada', { rigs: 2 });
  await expect(core.open()).rejects.toMatchObject({ code: 'over_quota' });
  await core.act(id, 'poke', ADA);
  expect(await stateOf(core, other)).toBe('ready');
});

test.each(['a crash', 'a power cut'])('after %s it boots from its disk, and the next reply says so', async (what) => {
  let { core, id } = await lastingRig();
  await core.act(id, 'poke');
  if (what === 'a crash') machineOf(core, id).lose('The kernel panicked.');
  else {
    machineOf(core, id).hasEnded = true;
    core = await standInCore({ after: core });
  }
  await (what === 'a crash' && settle());
  const lost = expect.stringContaining('its processes are gone');
  expect(await core.act(id, 'look', ADA)).toMatchObject({ warning: lost, text: lost });
  expect(machineOf(core, id).memory).toBe('the dev server');
  expect((await core.act(id, 'look', ADA)).warning).toBeUndefined();
  expect((await core.act(id, 'look')).warning).toEqual(lost);
  expect((await core.act(id, 'look')).warning).toBeUndefined();
});

test('without disk a request is refused, and an idle rig keeps its disk alone', async () => {
  const { core, id } = await lastingRig({ snapshotBudgetBytes: GB / 2 });
  await expect(core.lasting.hibernate(ADA, id, signal)).rejects.toMatchObject({ code: 'disk_short' });
  expect(await stateOf(core, id)).toBe('ready');
  await core.clock.advance(31 * MINUTE);
  expect((await core.info(id)).hibernation).toMatchObject({
    reason: 'idle',
    lost_memory: expect.stringContaining('no room'),
  });
  expect((await core.act(id, 'look', ADA)).warning).toContain('no room');
});

test('a wake that fails leaves the rig hibernated, with its memory free', async () => {
  const { core, id } = await lastingRig({ budgetBytes: GB });
  await core.lasting.hibernate(ADA, id, signal);
  core.backend.boot = Promise.reject(new Error('No QEMU.'));
  core.backend.boot.catch(() => {});
  await expect(core.act(id, 'poke', ADA)).rejects.toThrow('No QEMU.');
  core.backend.boot = Promise.resolve();
  await core.rigs.close(BOB, await core.open({}, BOB));
  await core.act(id, 'poke', ADA);
  expect(machineOf(core, id).memory).toBe('the dev server');
});

test('a hibernated rig is forked, checkpointed and closed with no wake', async () => {
  const { core, id } = await lastingRig();
  await core.lasting.hibernate(ADA, id, signal);
  await core.forks.checkpoint(ADA, id, 'evening', {});
  const [fork] = (await core.forks.fork(ADA, id, {}, {})).rigs;
  expect(machineOf(core, fork.id).memory).toBe('the dev server');
  expect((await core.rigs.close(ADA, id)).state).toBe('closed');
  expect(await core.types(id)).not.toContain('RigWoken');
  expect(core.backend.started).toBe(2);
});
