import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { GB, MINUTE, settle, standInCore } from '../support/stand-in-core.js';

const frozen = ({ backend }) => [...backend.machines.values()].filter((machine) => machine.frozen).map(({ id }) => id);
const machineOf = async (core, id) => (await core.rigs.live(OWNER, id)).connection.machineId;

test('the pool fills after an open, serves its own kind once, and empties when opens stop', async () => {
  const core = await standInCore({ poolSize: 2 });
  await core.clock.advance(MINUTE);
  expect(core.backend.started).toBe(0);
  const first = await core.open();
  await core.clock.advance(2000);
  const spares = frozen(core);
  expect(spares).toHaveLength(2);
  await core.rigs.close(OWNER, first);

  expect(spares).not.toContain(await machineOf(core, await core.open({ memory: '2GB' })));
  const opened = await Promise.all([core.open(), core.open(), core.open()]);
  const machines = await Promise.all(opened.map((id) => machineOf(core, id)));
  expect([new Set(machines).size, machines.filter((id) => spares.includes(id)).length]).toEqual([3, 2]);

  await core.clock.advance(6 * MINUTE);
  const { started } = core.backend;
  await core.clock.advance(5 * MINUTE);
  expect([frozen(core), core.backend.started, core.faults]).toEqual([[], started, []]);
});

test('the pool gets only what rigs leave, and gives way before any rig does', async () => {
  const core = await standInCore({ poolSize: 4, budgetBytes: 3 * GB });
  const idle = await core.open();
  await core.clock.advance(5000);
  expect(frozen(core)).toHaveLength(2);
  const large = await core.open({ memory: '2GB' });
  await core.clock.advance(5000);
  expect([(await core.info(idle)).state, core.backend.machines.size]).toEqual(['ready', 2]);
  await core.rigs.close(OWNER, large);
  await core.clock.advance(5000);
  expect((await core.admin.usage(OWNER)).pool.memory_bytes).toBe(2 * GB);
  await core.stop();
  expect(core.backend.machines.size).toBe(0);
});

test('a spare that has died, or will not thaw, is no fault of the next rig', async () => {
  const core = await standInCore({ poolSize: 1 });
  await core.open();
  await core.clock.advance(1000);
  core.backend.machines.get(frozen(core)[0]).lose('It melted.');
  await core.clock.advance(5000);
  expect(frozen(core)).toEqual([]);

  const spare = core.backend.spare.bind(core.backend);
  core.backend.spare = async (...given) => ({
    ...(await spare(...given)),
    take: () => Promise.reject(new Error('No.')),
  });
  await core.open();
  await core.clock.advance(1000);
  expect((await core.info(await core.open())).state).toBe('ready');
  await settle();
  expect([frozen(core), core.backend.machines.size]).toEqual([[], 3]);
});
