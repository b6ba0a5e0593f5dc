import { expect, test } from 'vitest';
import { forkRequest } from '../../src/protocol/checkpoints.js';
import { ADA, BOB, MINUTE, standInCore } from '../support/stand-in-core.js';

async function setUp() {
  const core = await standInCore();
  const live = (id) => core.rigs.live(ADA, id);
  return { ...core, live, egressOf: async (id) => core.egress.ofRig(await live(id)) };
}

test('a rule keeps its time in a fork and when all rules are replaced, and loses it when it is added again', async () => {
  const core = await setUp();
  const id = await core.open({}, ADA);
  const change = async (how) => core.egress.changeForRig(ADA, await core.live(id), how);
  await change({ add: ['a.test', 'b.test'], forMs: MINUTE });
  const [fork] = (await core.forks.fork(ADA, id, forkRequest.parse({}), {})).rigs;
  await change({ allow: ['a.test', 'b.test', 'c.test'] });
  await change({ add: ['b.test'] });
  const own = () => Promise.all([id, fork.id].map(async (each) => (await core.rigs.get(ADA, each)).allow));

  await core.clock.advance(MINUTE - 1);
  expect(await own()).toEqual([
    ['a.test', 'b.test', 'c.test'],
    ['a.test', 'b.test'],
  ]);
  await core.clock.advance(1);
  await expect.poll(own).toEqual([['b.test', 'c.test'], []]);
});

test("another member cannot make a private rig's rule last longer", async () => {
  const core = await setUp();
  const id = await core.open({ conversation: 'c', private: true }, ADA);
  const scope = { workspace: ADA.workspace, conversation: 'c' };
  await core.egress.changeShared(ADA, scope, { add: ['a.test', 'b.test'], forMs: MINUTE });
  await core.egress.changeShared(BOB, scope, { add: ['a.test'] });
  await core.egress.changeShared(ADA, scope, { add: ['b.test'] });
  await core.clock.advance(MINUTE);
  expect((await core.egressOf(id)).inherited.conversation).toEqual(['b.test']);
});
