import { describe, expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { ADA, AGENT, BOB, GB, MINUTE, standInCore } from '../support/stand-in-core.js';

const spellsIn = (types: string[]) => types.filter((type) => type.startsWith('Activity'));

describe('a rig at work', () => {
  test('runs on past its idle time, with two events, and is idle from the end of the work', async () => {
    const core = await standInCore();
    const id = await core.open({ idle: '10s' });
    core.backend.machines.get('m1').work = 'output';
    await core.clock.advance(5 * MINUTE);
    expect(await core.info(id)).toMatchObject({ state: 'ready', parks_at: null });
    core.backend.machines.get('m1').work = null;
    await core.clock.advance(9000);
    expect((await core.info(id)).state).toBe('ready');
    await core.clock.advance(2000);
    expect((await core.info(id)).state).toBe('parked');
    expect(spellsIn(await core.types(id))).toEqual(['ActivitySeen', 'ActivityEnded']);
  });

  test('is not taken for idle by the next server, however late that comes, nor after a sleep', async () => {
    const before = await standInCore();
    const seen = await before.open();
    const unseen = await before.open();
    before.backend.machines.get('m1').work = 'files';
    await before.clock.advance(MINUTE);
    await before.stop('leave');
    before.backend.machines.get('m1').work = null;
    before.backend.machines.get('m2').work = 'processor';
    before.clock.time += 40 * MINUTE;
    const core = await standInCore({ after: before });
    await core.clock.advance(1000);
    core.clock.sleep(40 * MINUTE);
    await core.clock.advance(2 * MINUTE);
    expect([(await core.info(seen)).state, (await core.info(unseen)).state]).toEqual(['ready', 'ready']);
  });

  test('still ends with its lifetime, and replies warn of that', async () => {
    const core = await standInCore();
    const id = await core.open();
    core.backend.machines.get('m1').work = 'processor';
    await core.clock.advance(104 * MINUTE);
    expect(await core.act(id, 'look')).not.toHaveProperty('warning');
    await core.clock.advance(6 * MINUTE);
    for (const caller of [AGENT, ADA]) {
      const { text, warning } = await core.act(id, 'look', caller);
      expect(warning).toMatch(/closes in 10m, at the end of its lifetime/);
      expect(text).toContain(warning);
    }
    await core.clock.advance(10 * MINUTE);
    expect((await core.info(id)).close_reason).toBe('lifetime');
  });

  test('what an action sets off for a moment is no spell of work', async () => {
    const core = await standInCore();
    const id = await core.open();
    await core.act(id, 'poke');
    core.backend.machines.get('m1').work = 'output';
    await core.clock.advance(20_000);
    core.backend.machines.get('m1').work = null;
    await core.clock.advance(15 * MINUTE - 20_000);
    expect([(await core.info(id)).state, spellsIn(await core.types(id))]).toEqual(['parked', []]);
  });
});

describe('eviction', () => {
  test('spares a rig that has only just begun to work, and tells both sides of the one that goes', async () => {
    const core = await standInCore({ budgetBytes: 2 * GB });
    const working = await core.open();
    const idle = await core.open({ conversation: 'c' });
    await core.clock.advance(2 * MINUTE + 1000);
    core.backend.machines.get('m1').work = 'output';
    const id = await core.open({ conversation: 'd' }, BOB);
    expect((await core.info(working)).state).toBe('ready');
    expect((await core.info(id)).notes).toEqual([expect.stringContaining(`${idle} was evicted`)]);
    expect((await core.act(id, 'look', { ...AGENT, person: 'bob' })).text).toContain(`${idle} was evicted`);
    await expect(core.act(idle, 'look')).rejects.toThrow(/evicted/);
    const closing = (await core.events(idle)).find(({ type }) => type === 'RigClosing');
    expect(closing.data).toEqual({ reason: 'evicted', evicted_by: { name: 'bob', kind: 'person' } });
  });

  test('never takes a rig of the same conversation, and the refusal says so', async () => {
    const core = await standInCore({ budgetBytes: GB });
    const own = await core.open({ conversation: 'c' });
    await core.clock.advance(20 * MINUTE);
    await expect(core.open({ conversation: 'c', slot: 'b' })).rejects.toMatchObject({
      code: 'memory_short',
      message: expect.stringMatching(`never evicts a rig of its own conversation, which has ${own}`),
    });
    expect((await core.info(own)).state).toBe('parked');
  });

  test('tells neither side anything of another workspace', async () => {
    const core = await standInCore({ budgetBytes: GB });
    const gone = await core.open({ conversation: 'c' }, OWNER);
    const id = await core.open({ conversation: 'c' }, { ...ADA, workspace: 'other' });
    expect(JSON.stringify(await core.events(id))).not.toContain(gone);
    expect(JSON.stringify(await core.events(gone))).not.toContain('"ada"');
    expect((await core.rigs.get(OWNER, id)).notes.join()).toMatch(/another workspace was evicted/);
  });
});
