import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access-decider.js';
import { dropProjections } from '../../src/adapters/sqlite/database.js';
import { AFFAIR_EVENTS } from '../../src/events/affair-events.js';
import { RIG_EVENTS } from '../../src/events/rig-events.js';
import { Projector } from '../../src/projections/projector.js';
import { rigInfoOf } from '../../src/projections/rig-info.js';
import { rigList } from '../../src/projections/rig-list.js';
import { RigyardError } from '../../src/protocol/errors.js';
import { ADA, ADMIN, AGENT, GB, MINUTE, settle, standInCore, VIEWER } from '../support/stand-in-core.js';

const signal = new AbortController().signal;
const STEPS = {
  open: (core, _id, caller, n) => core.open({ conversation: `c${n % 3}` }, caller),
  poke: (core, id, caller) => core.act(id, 'poke', caller),
  look: (core, id, caller) => core.act(id, 'look', caller),
  hang: (core, id, caller) => core.act(id, 'hang', caller),
  watch: (core, id, caller) => core.watch(id, caller),
  park: (core, id, caller) => core.rigs.park(caller, id, signal),
  take: (core, id, caller) => core.rigs.control(caller, id, 'TakeControl'),
  release: (core, id, caller) => core.rigs.control(caller, id, 'ReleaseControl'),
  close: (core, id, caller) => core.rigs.close(caller, id),
  fork: (core, id, caller, n) => core.forks.fork(caller, id, { count: 1 + (n % 2) }, {}),
  save: (core, id, caller) => core.forks.checkpoint(caller, id, null, {}),
  rewind: (core, id, caller) => core.forks.rewind(caller, id, null, {}),
  die: async (core) => [...core.backend.machines.values()][0]?.lose('It melted.'),
};
const step = fc.record({
  name: fc.constantFrom('open', 'wait', ...Object.keys(STEPS)),
  caller: fc.constantFrom(ADA, ADMIN, AGENT, VIEWER),
  n: fc.nat(20),
  together: fc.boolean(),
});

function checkStream(events) {
  expect(events.map(({ version }) => version)).toEqual(events.map((_, index) => index + 1));
  const ids = (type) =>
    events.flatMap((event) => (event.type === type ? [event.data.action_id] : [])).sort((a, b) => a.localeCompare(b));
  expect(ids('ActionEnded')).toEqual(ids('ActionStarted'));
  let holder: string | undefined;
  for (const { type, by, data } of events) {
    (RIG_EVENTS[type] ?? AFFAIR_EVENTS[type]).parse(data);
    if (type === 'ControlTaken') holder = by.name;
    if (type === 'ControlReleased') holder = undefined;
    if (type === 'ActionStarted' && data.mutates)
      expect([holder ?? by.name, by.name === VIEWER.name]).toEqual([by.name, false]);
  }
  expect(events.at(-1).type).toMatch(/^Rig(Closed|Failed)$/);
}

test('whatever happens, the lock and the budget hold, each action has one outcome, and replay equals live state', async () => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 60 }), async (steps) => {
    const core = await standInCore({ budgetBytes: 2 * GB, poolSize: 1 });
    const ids = new Set([await core.open()]);
    const surprises = [];
    for (const { name, caller, n, together } of steps) {
      if (name === 'wait') await core.clock.advance(n * MINUTE);
      else {
        STEPS[name](core, [...ids].at(-1 - (n % Math.min(ids.size, 2))), caller, n).catch((error) => {
          if (!(error instanceof RigyardError) || error.code === 'internal') surprises.push(error);
        });
      }
      if (together) continue;
      await settle();
      const listed = await core.rigs.list(OWNER);
      for (const { id } of listed) ids.add(id);
      expect(core.backend.machines.size).toBeLessThanOrEqual(2);
      for (const rig of listed) {
        expect(await core.info(rig.id)).toEqual(rig);
        expect(await core.rigs.get(OWNER, rig.id, rig.version)).toEqual(rig);
      }
    }
    await settle();
    const rebuilt = new Projector(rigList, core.store, { load: async () => undefined, save: async () => {} });
    expect((await rebuilt.read()).map(rigInfoOf)).toEqual(await core.rigs.list(OWNER));

    await core.stop();
    for (const id of ids) checkStream(await core.events(id));
    expect([core.backend.machines.size, core.backend.saved.size, core.faults, surprises]).toEqual([0, 0, [], []]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('projections that start from a checkpoint equal those that are rebuilt', async () => {
  const first = await standInCore();
  const id = await first.open();
  for (let count = 0; count < 600; count++) await first.act(id, 'poke');
  await first.clock.advance(2000);
  await first.open();
  const read = async (core) => [
    await core.rigs.list(OWNER),
    await core.history.audit(OWNER, { after: '1000', limit: 1000 }),
  ];
  const live = await read(first);
  expect(first.db.prepare('SELECT name FROM checkpoints').all()).toHaveLength(4);

  expect(await read(await standInCore({ after: first }))).toEqual(live);
  dropProjections(first.db);
  expect(await read(await standInCore({ after: first }))).toEqual(live);
});
