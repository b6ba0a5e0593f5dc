import { createHash } from 'node:crypto';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { fromRecord, toRecord } from '../../src/events/store/record.js';
import { isoTime } from '../../src/protocol/units.js';
import { scratch } from '../support/folders.js';
import { freshHome } from '../support/home.js';
import { ADA, ADMIN, AGENT, BOB, MINUTE, standInCore } from '../support/stand-in-core.js';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const UNLOCK = 'DROP TRIGGER events_never_change; DROP TRIGGER events_never_go';

/** Two rigs whose events alternate, with a seal in the middle and one at the end. */
async function sealedLog() {
  const core = await standInCore();
  const a = await core.open();
  const b = await core.open();
  for (let round = 0; round < 2; round++) {
    for (const id of [a, b, a, b]) await core.act(id, 'poke');
    await core.clock.advance(MINUTE);
  }
  const { db } = core;
  db.exec(UNLOCK);
  const row = (rig, version) =>
    db.prepare('SELECT * FROM events WHERE stream = ? AND version = ?').get(`rig:${rig}`, version);
  const put = ({ position }, body, hash = sha256(body)) =>
    db.prepare('UPDATE events SET body = ?, hash = ? WHERE position = ?').run(body, hash, position);
  const move = (from, to) => db.prepare('UPDATE events SET position = ? WHERE position = ?').run(to, from);
  const swap = ({ position: one }, { position: other }) => [move(one, 0), move(other, one), move(0, other)];
  const remove = (where) => db.exec(`DELETE FROM events WHERE ${where}`);
  return { core, a, b, row, put, swap, remove, forged: (each) => each.body.replace('"bot"', '"ada"') };
}

describe('verifying names the first event', () => {
  test.each([
    [
      'whose bytes were changed',
      'changed',
      5,
      ({ a, b, row, put, forged }) => [row(a, 5), row(b, 9)].map((each) => put(each, forged(each), each.hash)),
    ],
    ['that is no longer JSON', 'changed', 5, ({ a, row, put }) => put(row(a, 5), '{')],
    ['that was changed and hashed anew', 'changed', 5, ({ a, row, put, forged }) => put(row(a, 5), forged(row(a, 5)))],
    [
      'that ends its stream, and was hashed anew',
      'changed',
      11,
      ({ a, row, put, forged }) => put(row(a, 11), forged(row(a, 11))),
    ],
    ['that was removed', 'removed', 5, ({ a, row, remove }) => remove(`position = ${row(a, 5).position}`)],
    [
      'that was cut from the end of its stream',
      'removed',
      10,
      ({ a, remove }) => remove(`stream = 'rig:${a}' AND version >= 10`),
    ],
    ['of a stream that is gone', 'removed', 1, ({ a, remove }) => remove(`stream = 'rig:${a}'`)],
    ['that changed places within its stream', 'reordered', 4, ({ a, row, swap }) => swap(row(a, 4), row(a, 5))],
    ["that changed places with another rig's", 'reordered', 5, ({ a, b, row, swap }) => swap(row(a, 5), row(b, 4))],
    [
      'whose content changed places',
      'reordered',
      4,
      ({ a, row, put }) =>
        [
          [row(a, 4), row(a, 5)],
          [row(a, 5), row(a, 4)],
        ].map(([one, other]) => put(one, other.body)),
    ],
  ])('%s', async (_name, kind, version, tamper) => {
    const log = await sealedLog();
    expect((await log.core.history.verify(OWNER)).fault).toBeNull();
    tamper(log);
    expect(await log.core.history.verify(OWNER)).toMatchObject({
      seal: null,
      fault: { kind, version, stream: `rig:${log.a}` },
    });
  });
});

test('the end of the log cannot go unnoticed with its seal, and another workspace learns no name', async () => {
  const { core, a, row, remove } = await sealedLog();
  remove(`position >= ${row(a, 11).position}`);
  expect((await core.history.verify(OWNER)).fault.kind).toBe('removed');
  remove(`position = ${row(a, 3).position}`);
  expect((await core.history.verify(ADMIN)).fault.detail).toContain(a);
  expect(JSON.stringify(await core.history.verify({ ...ADMIN, workspace: 'other' }))).not.toContain(a);
  await expect(core.history.verify(ADA)).rejects.toMatchObject({ code: 'forbidden' });
});

test('a printed seal catches a rewrite of the whole log, with no server running', async () => {
  const home = freshHome();
  await home.start();
  await home.principal({ name: 'mallory', kind: 'person' });
  const seal = (await home.cli(['audit', 'seal'])).stdout;
  await home.principal({ name: 'later', kind: 'person' });
  await home.stop();
  const file = join(scratch({ seal: `\ufeff${seal.toUpperCase().replace(/.{40}/, '$&\r\n')}` }), 'seal');
  expect(await home.cli(['audit', 'verify', '--seal', file])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('agrees'),
  });
  expect(await home.cli(['audit', 'verify', '--seal', seal.slice(0, 30)])).toMatchObject({
    stderr: expect.stringContaining('all of it'),
  });

  const db = new Sqlite(join(home.folder, 'events.db'));
  db.exec(UNLOCK);
  db.exec("UPDATE events SET body = replace(body, 'mallory', 'someone')");
  expect(await home.cli(['audit', 'verify'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Event 2 of access:default was changed'),
  });
  expect(await home.cli(['audit', 'seal'])).toMatchObject({ status: 1, stdout: '' });
  const renamed = new Map();
  for (const { position, body, hash } of db.prepare('SELECT * FROM events').all()) {
    const rewritten = body.replaceAll(/[0-9a-f]{64}/g, (old) => renamed.get(old) ?? old);
    renamed.set(hash, sha256(rewritten));
    db.prepare('UPDATE events SET body = ?, hash = ? WHERE position = ?').run(rewritten, sha256(rewritten), position);
  }
  db.close();
  expect((await home.cli(['audit', 'verify'])).status).toBe(0);
  expect(await home.cli(['audit', 'verify', '--seal', seal])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('rewritten'),
  });
});

test('any filter, in either order and page by page, gives what a scan gives, even if the clock was set back', async () => {
  const core = await standInCore();
  const ids = [await core.open({ conversation: 'one' }), await core.open({ conversation: 'two' }, AGENT)];
  const start = core.clock.now();
  for (let step = 0; step < 24; step++) {
    core.clock.time = start + 1000 * (step - (step % 7 === 6 ? 5 : 0));
    await core.act(ids[step % 2], 'poke', [ADA, BOB, AGENT][step % 3]);
  }
  const page = (query) => core.history.audit(OWNER, { after: null, limit: 1000, ...query });
  const { events: all } = await page({});
  const time = fc.integer({ min: -1, max: 25 }).map((second) => isoTime(start + 1000 * second));
  const filters = {
    person: [fc.constantFrom('ada', 'BOB'), ({ by }, name) => (by.person ?? by.name) === name.toLowerCase()],
    agent: [fc.constantFrom('bot', 'ada'), ({ by }, name) => by.kind === 'agent' && by.name === name],
    by: [fc.constantFrom('ada', 'rigyard'), ({ by }, name) => by.name === name],
    rig: [fc.constantFrom(...ids), ({ rig }, id) => rig === id],
    conversation: [fc.constant('two'), ({ conversation }, name) => conversation === name],
    type: [fc.constant('actionstarted'), ({ type }) => type === 'ActionStarted'],
    since: [time, ({ at }, since) => at >= since],
    until: [time, ({ at }, until) => at <= until],
  };
  const some = fc.record(
    Object.fromEntries(
      Object.entries(filters).map(([name, [values]]) => [name, fc.option(values, { nil: undefined, freq: 2 })]),
    ),
  );
  const check = fc.asyncProperty(
    some,
    fc.subarray(Object.keys(filters)),
    fc.boolean(),
    async (drawn, names, newest) => {
      const filter = Object.fromEntries(names.flatMap((name) => (drawn[name] ? [[name, drawn[name]]] : [])));
      const found = [];
      for (let after; after !== null; ) {
        const { events, next } = await page({
          ...filter,
          after: after ?? null,
          limit: 5,
          order: newest ? 'newest' : 'oldest',
        });
        found.push(...events);
        after = next;
      }
      const wanted = all.filter((event) =>
        Object.entries(filter).every(([name, value]) => filters[name][1](event, value)),
      );
      expect(found).toEqual(newest ? wanted.toReversed() : wanted);
    },
  );
  await fc.assert(check, { seed: 1, numRuns: 300 });
});

test('an event is lifted from the shape that it was stored in, and one of a later shape is refused', () => {
  const event = { type: 'Named', data: { name: 'a' }, at: isoTime(0), by: ADA, workspace: 'w', conversation: null };
  const lifts = [({ name }) => ({ names: [name] }), (data) => ({ ...data, shown: true })];
  const second = { Named: lifts.slice(0, 1) };
  const third = { Named: lifts };
  const records = [
    toRecord('s', 1, null, event),
    toRecord('s', 1, null, { ...event, data: { names: ['a'] } }, second),
    toRecord('s', 1, null, { ...event, data: { names: ['a'], shown: true } }, third),
  ];
  const raw = (record) => ({ ...record, stream: 's', version: 1, cursor: '1' });
  for (const record of records)
    expect(fromRecord(raw(record), third)).toMatchObject({ data: { names: ['a'], shown: true }, hash: record.hash });
  expect(() => fromRecord(raw(records[2]), second)).toThrow(/later Rigyard/);
});
