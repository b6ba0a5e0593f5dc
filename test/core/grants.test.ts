import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { forkRequest } from '../../src/protocol/checkpoints.js';
import { tokenRequest } from '../../src/protocol/requests.js';
import { scratch } from '../support/folders.js';
import { ADA, ADMIN, AGENT, BOB, MINUTE, standInCore, VIEWER } from '../support/stand-in-core.js';

const signal = new AbortController().signal;
let slots = 0;
const CI = { ...AGENT, name: 'ci', person: 'owner' };

/** The toy surface with a project, and the same as a browser beside it. */
function wire(core) {
  const toy = core.surfaces.get('toy');
  const sync = {
    ...toy.definition.actions.poke,
    run: (_input, { rescues }) => rescues.requireFolder().then(() => ({ summary: 'Done.', fields: {} })),
  };
  const actions = { ...toy.definition.actions, sync };
  const surfaces = new Map([
    ['toy', { ...toy, definition: { ...toy.definition, actions, repositoriesOf: async () => [] } }],
    ['page', { ...toy, definition: { ...toy.definition, name: 'page', neighbour: 'toy' } }],
  ]);
  return { ...core, surfaces };
}

async function setUp() {
  const core = await standInCore({ wire });
  const token = (request) => core.access.issue({ ...OWNER, id: 'tok', expires_at: null }, tokenRequest.parse(request));
  return {
    ...core,
    /** As a request that shows the token would have it. */
    token: async (request) => core.access.authenticate((await token(request)).token),
    fork: async (id, caller) => (await core.forks.fork(caller, id, forkRequest.parse({}), {})).rigs[0].id,
    neighbourOf: async (id) => (await core.rigs.live(OWNER, id)).neighbour?.rig.id,
  };
}

const outcomeOf = (attempt) =>
  attempt.then(
    () => 'served',
    ({ code }) => code,
  );

/** The ways in which the caller learns of the rig or uses it. `last` is a later rig that the caller has opened. */
async function waysTo(core, caller, id, checkpoint) {
  const last = await core.open({ slot: `last-${++slots}` }, { ...caller, role: 'member' });
  const fed = [];
  for await (const { rig } of core.history.feed(caller, null, signal)) {
    if (rig === last) break;
    fed.push({ id: rig });
  }
  const has = (found, wanted = id) => found.some((each) => each.id === wanted);
  const served = async (attempt) => (await outcomeOf(attempt)) !== 'not_found';
  const ways = {
    feed: has(fed),
    list: has(await core.rigs.list(caller)),
    replays: has((await core.opened(caller, { after: null, limit: 100 })).rigs),
    checkpoints: has(await core.checkpoints.list(caller), checkpoint),
    get: await served(core.rigs.get(caller, id)),
    events: await served(core.history.ofRig(caller, id, 0, 10)),
    family: await served(core.family(caller, id)),
    act: await served(core.act(id, 'look', caller)),
    view: await served(core.watch(id, caller)),
    fork: await served(core.fork(id, caller)),
    reopen: await served(core.checkpoints.open(caller, checkpoint, {}, { signal })),
  };
  const open = Object.keys(ways).filter((way) => ways[way]);
  return open.length === Object.keys(ways).length ? 'all' : open.join();
}

test("an agent reaches another's rig only by its conversation, or as its person's with the same grants", async () => {
  const core = await setUp();
  const worktree = scratch();
  const id = await core.open({ worktree, host_ports: [5432], conversation: 'c' }, OWNER);
  const { id: checkpoint } = await core.forks.checkpoint(OWNER, id, null, {});
  const granted = { ...CI, worktree, host_ports: [5432] };
  for (const [caller, ways] of [
    [CI, ''],
    [{ ...CI, worktree }, ''],
    [{ ...granted, worktree: scratch() }, ''],
    [{ ...granted, person: 'ada' }, ''],
    [granted, 'all'],
    [{ ...AGENT, conversation: 'c' }, 'all'],
    [BOB, 'all'],
  ])
    expect([caller, await waysTo(core, caller, id, checkpoint)]).toEqual([caller, ways]);

  await expect(core.open({ conversation: 'c' }, CI)).rejects.toMatchObject({ code: 'forbidden' });
  await expect(core.rigs.close(CI, id)).rejects.toMatchObject({ code: 'not_found' });
  const auditor = { ...CI, role: 'admin' };
  const attempts = [core.rigs.get(auditor, id), core.act(id, 'read', auditor), core.rigs.close(auditor, id)];
  expect(await Promise.all(attempts.map(outcomeOf))).toEqual(['served', 'forbidden', 'forbidden']);

  await core.checkpoints.keep(OWNER, checkpoint, MINUTE);
  await core.rigs.close(OWNER, id);
  await expect(core.checkpoints.open(CI, checkpoint, {}, { signal })).rejects.toMatchObject({ code: 'not_found' });
});

test("an uploaded folder, a token's ports and a sibling's rig are not an agent's either", async () => {
  const core = await setUp();
  await core.token({ name: 'launched', kind: 'agent', conversation: 'c', host_ports: [5432], allow: ['a.test'] });
  const uploaded = await core.open({ local_worktree: '/home/me/app' }, OWNER);
  for (const id of [
    uploaded,
    await core.open({ conversation: 'c' }, OWNER),
    await core.open({}, { ...CI, name: 'other' }),
  ])
    await expect(core.act(id, 'read', CI)).rejects.toMatchObject({ code: 'not_found' });
  await core.act(uploaded, 'read', { ...CI, local_worktree: '/home/me/app' });

  const squatter = await core.rigs.live(CI, await core.open({ conversation: 'c', slot: 'own' }, CI));
  expect(await core.egress.ofRig(squatter)).toMatchObject({ host_ports: [], inherited: { launcher: [] } });
});

test('no refusal, eviction or successor names a private rig to another member', async () => {
  const core = await standInCore({ budgetBytes: 2 * 1024 ** 3 });
  const own = await core.open({ conversation: 'c', slot: 'own' }, BOB);
  const hidden = await core.open({ private: true, conversation: 'c' }, ADA);
  const refusalOf = (attempt) => attempt.catch(({ message }) => message);
  const short = await refusalOf(core.open({ conversation: 'c', slot: 'more' }, BOB));
  expect([short.includes(own), short.includes(hidden)]).toEqual([true, false]);
  expect(await refusalOf(core.open({ conversation: 'c', slot: 'more' }, ADA))).toContain(hidden);

  await core.clock.advance(5 * MINUTE);
  await core.act(own, 'poke', BOB);
  const evictor = await core.open({}, BOB);
  expect((await core.info(hidden)).close_reason).toBe('evicted');
  await core.rigs.close(BOB, evictor);
  const successor = await core.open({ conversation: 'c' }, BOB);
  for (const id of [evictor, successor]) expect(JSON.stringify(await core.events(id))).not.toContain(hidden);
});

test('a taken slot names a private rig only to its own person', async () => {
  const core = await setUp();
  const hidden = await core.open({ private: true, conversation: 'c' }, ADA);
  const shared = await core.open({ conversation: 'c', slot: 'shared' }, BOB);
  const forkInto = (caller) => core.forks.fork(caller, shared, { slot: 'default' }, {});
  await expect(forkInto(BOB)).rejects.toThrow('slot: another rig is open');
  await expect(forkInto(ADA)).rejects.toThrow(hidden);
});

test("another member's conversation rules and tokens do not widen a private rig", async () => {
  const core = await setUp();
  const hidden = await core.open({ private: true, conversation: 'c' }, ADA);
  const shared = await core.open({ conversation: 'c', slot: 'shared' }, ADA);
  const scope = { workspace: 'default', conversation: 'c' };
  const rulesOf = async (id) => {
    const { conversation, launcher } = (await core.egress.reachOf((await core.rigs.live(OWNER, id)).rig)).egress
      .inherited;
    return [...conversation, ...launcher];
  };
  for (const { name } of [BOB, ADA]) {
    await core.egress.changeShared({ ...ADA, name }, scope, { add: [`${name}.test`] });
    await core.token({ name: 'bot', kind: 'agent', person: name, conversation: 'c', allow: [`bot.${name}.test`] });
  }
  expect(await rulesOf(shared)).toEqual(['bob.test', 'ada.test', 'bot.bob.test', 'bot.ada.test']);
  expect(await rulesOf(hidden)).toEqual(['ada.test', 'bot.ada.test']);

  const { id } = await core.asks.open({ ...AGENT, conversation: 'c' }, hidden, { hosts: ['bob.test'], reason: 'Docs' });
  await core.asks.answer(ADMIN, hidden, id, ['conversation']);
  expect(await rulesOf(hidden)).toContain('bob.test');
  await core.egress.changeShared(ADA, scope, { allow: [] });
  await core.egress.changeShared(BOB, scope, { allow: ['bob.test', 'ada.test'] });
  expect(await rulesOf(hidden)).toEqual(['bot.ada.test']);
});

test('a private rig, with its forks and checkpoints, is for its own side and admins', async () => {
  const core = await setUp();
  const parent = await core.open({ private: true, conversation: 'c' }, ADA);
  for (const id of [parent, await core.fork(parent, ADA)]) {
    const { id: checkpoint } = await core.forks.checkpoint(ADA, id, null, {});
    for (const [caller, ways] of [
      [BOB, ''],
      [VIEWER, ''],
      [AGENT, ''],
      [{ ...AGENT, person: 'bob', conversation: 'c' }, ''],
      [{ ...AGENT, conversation: 'c' }, 'all'],
      [ADA, 'all'],
      [ADMIN, 'all'],
    ])
      expect([caller, await waysTo(core, caller, id, checkpoint)]).toEqual([caller, ways]);
    await core.checkpoints.keep(ADA, checkpoint, MINUTE);
    await expect(core.checkpoints.setStartingPoint(ADMIN, checkpoint, true)).rejects.toThrow('private');
  }
  await expect(core.open({ conversation: 'c' }, BOB)).rejects.toMatchObject({ code: 'not_found' });

  const shared = await core.open({ conversation: 'd' }, ADA);
  await expect(core.open({ conversation: 'd', private: true }, ADA)).rejects.toThrow('others can reach it');
  await core.open({ private: true }, ADA);
  expect((await core.opened(BOB, { after: null, limit: 1 })).rigs).toMatchObject([{ id: shared }]);
});

test('a browser is no way to a terminal rig that its user does not reach', async () => {
  const core = await setUp();
  const page = (conversation, caller, slot) => core.open({ surface: 'page', conversation, slot }, caller);
  const hidden = await core.open({ private: true, conversation: 'hers' }, ADA);
  expect(await core.neighbourOf(await page('hers', BOB, 'bob'))).toBeUndefined();
  const hers = await page('hers', ADA);
  expect([await core.neighbourOf(hers), (await core.info(hers)).private]).toEqual([hidden, true]);

  const project = await core.open({ worktree: scratch(), conversation: 'c' }, OWNER);
  const ci = await core.token({ name: 'ci', kind: 'agent' });
  expect(await core.neighbourOf(await page('c', ci, 'ci'))).toBeUndefined();
  expect(await core.neighbourOf(await page('c', { ...AGENT, conversation: 'c' }, 'bot'))).toBe(project);
  await expect(core.act(await page('c', OWNER), 'look', ci)).rejects.toMatchObject({ code: 'forbidden' });
});

test("the host's side takes the folder's grant or the opener's leave, which no fork and no namesake has", async () => {
  const core = await setUp();
  const worktree = scratch();
  const id = await core.open({ worktree, conversation: 'c' }, OWNER);
  const guest = { ...AGENT, conversation: 'c' };
  const sync = (rig, caller) => outcomeOf(core.act(rig, 'sync', caller));
  const answer = async (rig, caller, word) =>
    core.asks.answer(caller, rig, (await core.info(rig)).asks.at(-1).id, [word]);

  expect([await sync(id, { ...guest, worktree }), await sync(id, guest)]).toEqual(['served', 'forbidden']);
  await expect(answer(id, ADA, 'yes')).rejects.toThrow('Only owner');
  await answer(id, OWNER, 'yes');
  expect([await sync(id, guest), await sync(id, { ...guest, person: 'bob' })]).toEqual(['served', 'forbidden']);
  await answer(id, OWNER, 'no');
  for (let count = 0; count < 25; count++) {
    await core.asks.open(BOB, id, { question: `Question ${count}?` });
    await answer(id, BOB, 'That');
  }
  expect(await sync(id, guest)).toBe('served');
  await expect(core.act(id, 'sync', { ...guest, person: 'bob' })).rejects.toThrow('declined');

  const fork = await core.fork(await core.fork(id, BOB), BOB);
  expect([await sync(fork, BOB), await sync(fork, OWNER)]).toEqual(['forbidden', 'served']);
  await expect(answer(fork, BOB, 'yes')).rejects.toThrow('Only owner');

  expect(await sync(await core.open({}, { ...AGENT, worktree }), ADA)).toBe('served');
});

test('a viewer runs only what shows no more than the screen', async () => {
  const core = await setUp();
  const id = await core.open({}, ADA);
  const outcomes = ['look', 'read'].map((name) => outcomeOf(core.act(id, name, VIEWER)));
  expect(await Promise.all(outcomes)).toEqual(['served', 'forbidden']);
});
