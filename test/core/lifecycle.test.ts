import { describe, expect, test } from 'vitest';
import { ADA, AGENT, GB, MINUTE, settle, standInCore } from '../support/stand-in-core.js';

const signal = new AbortController().signal;

describe('opening', () => {
  test('five first calls at once in one conversation give one rig', async () => {
    const core = await standInCore();
    const ids = await Promise.all(Array.from({ length: 5 }, () => core.open({ conversation: 'c' })));
    expect(new Set(ids).size).toBe(1);
    expect(core.backend.started).toBe(1);
  });

  test('another slot, workspace or no conversation gives another rig', async () => {
    const core = await standInCore();
    const ids = [
      await core.open({ conversation: 'c' }),
      await core.open({ conversation: 'c', slot: 'b' }),
      await core.open({ conversation: 'c' }, { ...ADA, workspace: 'other' }),
      await core.open(),
      await core.open(),
    ];
    expect(new Set(ids).size).toBe(5);
  });

  test('closing during boot leaves no machine, and ready is never written', async () => {
    const core = await standInCore();
    let finishBoot: (value?: unknown) => void;
    core.backend.boot = new Promise((resolve) => (finishBoot = resolve));
    const { id } = await core.start();
    await settle();
    const waiting = core.act(id, 'poke').catch((error) => error);
    await core.rigs.close(ADA, id);
    finishBoot();
    await settle();
    expect(await core.types(id)).toEqual(['RigRequested', 'BootStageReached', 'RigClosing', 'RigClosed']);
    expect(await waiting).toMatchObject({ code: 'rig_closed' });
    expect(core.backend.machines.size).toBe(0);
  });

  test('the first reply of a successor says why the last rig went, once', async () => {
    const core = await standInCore();
    await core.open({ conversation: 'c' });
    await core.clock.advance(31 * MINUTE);
    const id = await core.open({ conversation: 'c' });
    expect((await core.act(id, 'look')).text).toMatch(/idle.*disk is gone/);
    expect((await core.act(id, 'look')).text).toBe('Done.');
  });
});

describe('time', () => {
  test('an idle rig parks, an action wakes it, and it closes at twice the idle time', async () => {
    const core = await standInCore();
    const id = await core.open();
    await core.clock.advance(15 * MINUTE - 1);
    expect((await core.info(id)).state).toBe('ready');
    await core.clock.advance(1);
    expect((await core.info(id)).state).toBe('parked');
    expect(core.backend.machines.get('m1').frozen).toBe(true);

    await core.act(id, 'look');
    expect(core.backend.machines.get('m1').frozen).toBe(false);
    await core.clock.advance(30 * MINUTE - 1);
    expect((await core.info(id)).state).toBe('parked');
    await core.clock.advance(1);
    expect(await core.info(id)).toMatchObject({ state: 'closed', close_reason: 'idle' });
  });

  test('a polled rig parks; a busy one and a watched one do not, until their lifetime ends', async () => {
    const core = await standInCore();
    const polled = await core.open();
    const busy = await core.open();
    const watched = await core.open();
    const hanging = core.act(busy, 'hang').catch((error) => error);
    await core.watch(watched, ADA);
    for (let minute = 0; minute < 20; minute++) {
      await core.clock.advance(MINUTE);
      await core.info(polled);
    }
    expect((await core.rigs.list(ADA)).map(({ state }) => state)).toEqual(['parked', 'ready', 'ready']);
    await core.clock.advance(100 * MINUTE);
    expect((await core.info(busy)).close_reason).toBe('lifetime');
    expect((await core.info(watched)).close_reason).toBe('lifetime');
    expect((await hanging).message).toMatch(/end of its lifetime/);
  });

  test('a deadline that passed while no server ran is met at once', async () => {
    const before = await standInCore();
    const id = await before.open();
    before.clock.time += 40 * MINUTE;
    const core = await standInCore({ after: before });
    await core.clock.advance(1000);
    expect((await core.info(id)).close_reason).toBe('idle');
  });
});

describe('memory', () => {
  test('the least recently used rig that is not in use makes room, and is closed first', async () => {
    const core = await standInCore({ budgetBytes: 3 * GB });
    const watched = await core.open();
    const used = await core.open();
    const unused = await core.open();
    await core.watch(watched, ADA);
    await core.clock.advance(MINUTE);
    await core.act(used, 'look');
    await core.clock.advance(2 * MINUTE);
    const { id } = await core.start();
    expect(await core.info(unused)).toMatchObject({ state: 'closed', close_reason: 'evicted' });
    expect((await core.rigs.list(ADA)).map((rig) => rig.id)).toEqual([watched, used, id]);
  });

  test('a rig is safe for a minute after an action', async () => {
    const core = await standInCore({ budgetBytes: GB });
    await core.act(await core.open(), 'look');
    await core.clock.advance(MINUTE - 1);
    await expect(core.open()).rejects.toMatchObject({ code: 'memory_short', message: expect.stringMatching(/in use/) });
    await core.clock.advance(1);
    await core.open();
  });

  test('nothing is evicted for a rig that would not fit anyway', async () => {
    const core = await standInCore({ budgetBytes: 2 * GB });
    const id = await core.open();
    await expect(core.open({ memory: '3GB' })).rejects.toThrow(/more than all of the memory budget of 2GB/);
    expect((await core.info(id)).state).toBe('ready');
  });
});

describe('failure', () => {
  test('a machine that dies fails its rig, with the reason and its console', async () => {
    const core = await standInCore();
    const id = await core.open({ conversation: 'c' });
    const hanging = core.act(id, 'hang').catch((error) => error);
    await settle();
    core.backend.machines.get('m1').lose('It melted.');
    expect(await hanging).toMatchObject({ code: 'rig_closed', guestText: 'the last words' });
    expect(await core.info(id)).toMatchObject({
      state: 'failed',
      close_reason: 'crashed',
      failure: { reason: 'It melted.' },
    });
    expect(await core.open({ conversation: 'c' })).not.toBe(id);
  });

  test('the next server adopts machines, ends their actions as interrupted, and sweeps strays', async () => {
    const before = await standInCore();
    const busy = await before.open();
    const parked = await before.open();
    const lost = await before.open();
    void before.act(busy, 'hang');
    await before.rigs.park(ADA, parked, signal);
    before.backend.machines.delete('m3');
    before.backend.machines.set('stray', {});

    const core = await standInCore({ after: before });
    await settle();
    expect([...core.backend.machines].map(([id, { frozen }]) => [id, frozen])).toEqual([
      ['m1', false],
      ['m2', true],
    ]);
    const outcomes = (await core.events(busy)).filter(({ type }) => type === 'ActionEnded');
    expect(outcomes.map(({ data }) => data.outcome)).toEqual(['interrupted']);
    expect((await core.info(lost)).state).toBe('failed');
    expect((await core.act(busy, 'poke', AGENT)).text).toBe('Done.');
  });

  test('stopping closes every rig, and refuses new ones', async () => {
    const core = await standInCore();
    const id = await core.open();
    await core.stop();
    expect((await core.info(id)).close_reason).toBe('shutdown');
    await expect(core.open()).rejects.toMatchObject({ code: 'unavailable' });
  });
});
