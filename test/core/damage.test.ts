import { createHash } from 'node:crypto';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { sqliteProjections } from '../../src/adapters/sqlite/projections.js';
import { Projector } from '../../src/projections/projector.js';
import { SYSTEM } from '../../src/protocol/principal.js';
import { tokenRequest } from '../../src/protocol/requests.js';
import { collect, freshHome } from '../support/home.js';
import { ADA, ADMIN, FakeClock, MINUTE, settle, standInCore } from '../support/stand-in-core.js';

const signal = new AbortController().signal;
const KEY = Buffer.alloc(32);
const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
const rehashed = (body: string) => ({ body, hash: sha256(body) });

const DAMAGES = {
  'broken JSON': ({ hash }) => ({ body: '{"broken', hash }),
  'a body that is cut short': ({ body, hash }) => ({ body: body.slice(0, -20), hash }),
  'JSON that is no event': () => rehashed('null'),
  'data of the wrong shape': ({ body }) => rehashed(JSON.stringify({ ...JSON.parse(body), data: [] })),
};

function damage(db, which: number | string, how: keyof typeof DAMAGES = 'broken JSON') {
  db.exec('DROP TRIGGER IF EXISTS events_never_change');
  const row = db
    .prepare("SELECT * FROM events WHERE position = @which OR body ->> 'type' = @which ORDER BY position DESC")
    .get({ which });
  const { body, hash } = DAMAGES[how](row);
  db.prepare('UPDATE events SET body = ?, hash = ? WHERE position = ?').run(body, hash, row.position);
  return row;
}

/** Two tokens, one of them revoked; a rule; and a closed, a failed and a live rig. All of it is sealed. */
async function withHistory() {
  const core = await standInCore();
  const owner = await core.access.authenticate(await core.access.ownerToken(KEY));
  const issue = (name: string) => core.access.issue(owner, tokenRequest.parse({ name, kind: 'person' }));
  const kept = await issue('kept');
  const revoked = await issue('revoked');
  await core.access.revoke(OWNER, revoked.id);
  const closed = await core.open({}, ADA);
  const failed = await core.open();
  const live = await core.open({ allow: ['a.test'] });
  await core.act(closed, 'poke');
  await core.rigs.close(OWNER, closed);
  core.backend.machines.get('m2').lose('It melted.');
  await core.act(live, 'poke');
  await core.clock.advance(MINUTE);
  return { core, kept, revoked, closed, failed, live };
}

test.each(['broken JSON', 'data of the wrong shape'])(
  'whichever event has %s, the server starts, names it and goes on',
  async (how) => {
    for (let position = 1, last = 1; position <= last; position++) {
      const { core: before, revoked, live } = await withHistory();
      last = Number(await before.store.head());
      const { stream, version } = damage(before.db, position, how);
      const core = await standInCore({ after: before });
      await core.access.authenticate(await core.access.ownerToken(KEY));
      await expect(core.access.authenticate(revoked.token)).rejects.toMatchObject({ code: 'unauthenticated' });
      await core.act(await core.open(), 'poke');
      await core.clock.advance(MINUTE);

      const name = `Event ${version} of ${stream.replace('rig:', '')}`;
      expect(core.warnings).toEqual([expect.stringContaining(name)]);
      expect((await core.history.verify(OWNER, undefined, signal)).fault.detail).toContain(name);
      await core.history.audit(OWNER, { after: null, limit: 100 });
      for (const rig of (await core.opened(OWNER, { after: null, limit: 100 })).rigs)
        await collect((await core.replays.forExport(OWNER, rig)).events());
      if (stream !== `rig:${live}`) expect((await core.act(live, 'poke')).text).toBe('Done.');
      // No rig is listed that cannot be closed.
      for (const { id } of await core.rigs.list(OWNER)) await core.rigs.close(OWNER, id);
      await settle();
      expect([await core.rigs.list(OWNER), core.backend.machines.size, core.faults]).toEqual([[], 0, []]);
    }
  },
);

test.each([
  ['a body that is cut short', true],
  ['broken JSON', false],
])('a revocation with %s leaves other tokens only if it still names its own', async (how, othersStay) => {
  const { core: before, kept } = await withHistory();
  damage(before.db, 'TokenRevoked', how);
  const core = await standInCore({ after: before });
  expect((await core.access.live()).some(({ id }) => id === kept.id)).toBe(othersStay);
  expect(core.warnings.join()).toMatch(/may have revoked a token/);
});

test.each([
  ['a body that is cut short', ['a.test']],
  ['broken JSON', []],
])(
  'after an action with %s, a rig keeps its machine, and its rules only if it was no change of them',
  async (how, allow) => {
    const { core: before, live } = await withHistory();
    damage(before.db, 'ActionStarted', how);
    const core = await standInCore({ after: before });
    expect(await core.info(live)).toMatchObject({ state: 'ready', allow });
    expect(core.backend.machines.has('m3')).toBe(true);
  },
);

test('a rig whose RigReady is damaged keeps its machine or fails, and never gets another', async () => {
  for (const [how, state] of [
    ['a body that is cut short', 'ready'],
    ['broken JSON', 'failed'],
  ]) {
    const { core: before, live } = await withHistory();
    damage(before.db, 'RigReady', how);
    const core = await standInCore({ after: before });
    await settle();
    expect([(await core.info(live)).state, core.backend.started]).toEqual([state, 3]);
  }
});

test("a damaged event has its place in its rig's history, for those who may see that", async () => {
  const { core, closed } = await withHistory();
  damage(core.db, 5, 'JSON that is no event');
  const { events } = await core.history.ofRig(ADMIN, closed, 0, 2);
  expect(events[0]).toMatchObject({ version: 1, type: 'EventDamaged', at: events[1].at });
  // Only its first event said whether the rig was private.
  for (const caller of [ADA, { ...ADMIN, workspace: 'other' }])
    await expect(core.history.ofRig(caller, closed, 0, 2)).rejects.toThrow(/no rig/);
});

test.each([
  "state = '{broken'",
  "state = 'null'",
  "state = replace(state, ':1000}', ':7}')",
  "cursor = '5'",
  "cursor = 'x'",
])('a projection is rebuilt after its checkpoint is damaged: %s', async (change) => {
  const { db, store } = await standInCore();
  const at = new Date(new FakeClock().now()).toISOString();
  const event = { type: 'Noted', data: {}, at, by: SYSTEM, workspace: 'w', conversation: null };
  await store.append('s', { version: 0, epoch: 0 }, Array(1000).fill(event));
  const count = () =>
    new Projector({ name: 'count', initial: 0, apply: (sum) => sum + 1 }, store, sqliteProjections(db)).read();
  await count();
  expect(db.prepare(`UPDATE checkpoints SET ${change}`).run().changes).toBe(1);
  expect(await count()).toBe(1000);
});

test('the real server starts on a broken event, and its log, warnings and doctor name it', async () => {
  const home = await freshHome().start();
  await home.stop();
  const db = new Sqlite(join(home.folder, 'events.db'));
  damage(db, 1);
  db.close();
  await home.start();
  const [warnings, doctor] = await Promise.all([home.http('GET', '/v1/server'), home.cli(['doctor'])]);
  for (const said of [home.log, warnings.text, doctor.stdout]) expect(said).toContain('Event 1 of access:default');
});
