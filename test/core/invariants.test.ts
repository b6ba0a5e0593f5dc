import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { dropProjections } from '../../src/adapters/sqlite/database.js';
import { seeded, UNHURRIED } from '../support/seeded.js';
import { ADA, ADMIN, AGENT, standInCore, VIEWER } from '../support/stand-in-core.js';
import { MISHAPS, REQUESTS, World } from './simulation/world.js';

const OFTEN = [
  'open',
  'open',
  'openLasting',
  'openLasting',
  'poke',
  'poke',
  'hibernate',
  'save',
  'rewind',
  'wait',
  'wait',
];
/** Without `outageMs`, a crash. */
const fault = fc.record({
  after: fc.nat(16),
  outageMs: fc.constantFrom(undefined, undefined, 0, 0, 1000, 21_000),
  late: fc.boolean(),
});
const step = fc.record({
  name: fc.constantFrom(...Object.keys(REQUESTS), ...Object.keys(MISHAPS), ...OFTEN),
  caller: fc.constantFrom('ada', 'ada', 'admin', 'admin', 'agent', 'viewer'),
  n: fc.nat(20),
  together: fc.boolean(),
  fault: fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, fault),
});
const CALLERS = { ada: ADA, admin: ADMIN, agent: AGENT, viewer: VIEWER };
const play = (world, steps) => world.play(steps.map((each) => ({ ...each, caller: CALLERS[each.caller ?? 'ada'] })));

test('the invariants hold in any history of requests, crashes and outages', UNHURRIED, async () => {
  const history = fc.array(step, { maxLength: 40, size: 'max' });
  const lags = fc.array(fc.nat(2), { minLength: 1, maxLength: 7 });
  const property = fc.asyncProperty(history, lags, (steps, turns) =>
    play(new World(turns), [{ name: 'open' }, ...steps]),
  );
  await fc.assert(property, seeded(50));
});

test.each([
  ['open', []],
  ['poke', ['open', 'park']],
  ['park', ['open']],
  ['fork', ['open']],
  ['save', ['open']],
  ['rewind', ['open', 'save']],
  ['close', ['open', 'save', 'hang']],
  ['hibernate', ['openLasting', 'poke']],
  ['poke', ['openLasting', 'poke', 'hibernate']],
  ['rewind', ['openLasting', 'poke', 'save', 'hibernate']],
  ['melt', ['openLasting', 'poke']],
  ['wait', ['openLasting', 'poke']],
  ['reload', ['openLasting']],
])('they hold after a crash, or an outage, at each point of %s', async (name, before) => {
  for (const fault of [{}, { outageMs: 0, late: true }]) {
    let points = 0;
    for (let struck = true; struck; points++) {
      const world = new World([0]);
      await play(world, [
        ...before.map((each) => ({ name: each })),
        { name, n: name === 'wait' ? 2 : 0, fault: { ...fault, after: points } },
      ]);
      struck = world.hazards.struck.length > 0;
    }
    expect(points).toBeGreaterThan(2);
  }
});

test.each([[['makeLasting', 'melt']], [['melt', 'makeLasting']]])('they hold when %s come at once', async (names) => {
  for (const lag of [0, 1, 2])
    await play(new World([lag]), [{ name: 'open' }, ...names.map((name) => ({ name, together: true }))]);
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
  expect(first.db.prepare('SELECT name FROM checkpoints').all()).toHaveLength(5);

  expect(await read(await standInCore({ after: first }))).toEqual(live);
  dropProjections(first.db);
  expect(await read(await standInCore({ after: first }))).toEqual(live);
});
