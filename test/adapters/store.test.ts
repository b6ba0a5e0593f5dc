import { createHash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { postgresStorage } from '../../src/adapters/postgres/storage.js';
import { issue, makeAuthority } from '../../src/adapters/relay/certificates.js';
import { openDatabase } from '../../src/adapters/sqlite/database.js';
import { sqliteEventStore } from '../../src/adapters/sqlite/event-store.js';
import { sqliteStorage } from '../../src/adapters/sqlite/storage.js';
import { toRecord } from '../../src/events/store/record.js';
import { AppendConflict, Outage } from '../../src/events/store/store.js';
import { AuditLog } from '../../src/projections/audit-log.js';
import { at, event, eventStoreSuite } from '../support/event-store-suite.js';
import { scratch } from '../support/folders.js';
import { eventually } from '../support/home.js';
import { Postgres } from '../support/postgres.js';

const KEY = Buffer.alloc(32);
const postgres = new Postgres();
const authority = await makeAuthority({ name: 'Database CA' });
beforeAll(async () => postgres.create({ tls: await issue(authority, 'localhost') }));
afterAll(() => postgres.remove());

async function onPostgres(url, host = 'a', { leaseMs = 60_000, secretKey = KEY } = {}) {
  const storage = await postgresStorage(url, { host, secretKey, leaseMs });
  onTestFinished(() => storage.close());
  return storage;
}

/** Each gives a function that opens one and the same empty store. */
const STORES = {
  async sqlite() {
    const path = join(scratch(), 'events.db');
    return async () => sqliteStorage(path, 'a', KEY);
  },
  async postgres() {
    const url = await postgres.database();
    return () => onPostgres(url);
  },
};

const claim = ({ claims }, rig, stake = {}, terms = {}) =>
  claims.claim(
    { rig, key: null, workspace: 'w', conversation: null, person: 'ada', agent: null, memoryBytes: 2, ...stake },
    { budgetBytes: 100, quotas: [], count: 1, ending: [], among: [], ...terms },
  );

describe.each(Object.entries(STORES))('the store contract: %s', (_name, make) => {
  const one = async () => (await make())();

  eventStoreSuite(async () => {
    const open = await make();
    return async () => (await open()).store;
  });

  test('claims give one rig for a key, within the budget', async () => {
    const storage = await one();
    const within = (rig, key) => claim(storage, rig, { key }, { budgetBytes: 5 });
    expect(await within('r1', 'k')).toMatchObject({ kind: 'granted', previous: null });
    expect(await within('r2', 'k')).toEqual({ kind: 'taken', rig: 'r1', host: 'a' });
    expect(await within('r3', null)).toMatchObject({ kind: 'granted' });
    expect(await within('r4', null)).toEqual({ kind: 'short', missingBytes: 1 });
    await storage.claims.release('r1');
    const { epoch, previous } = await within('r5', 'k');
    expect(previous).toBe('r1');
    expect(await storage.claims.takeOver('r5')).toEqual([{ rig: 'r5', epoch: epoch + 1, lostBy: null }]);
    expect(await storage.claims.takeOver()).toHaveLength(2);
    expect(await storage.claims.get('r5')).toMatchObject({ key: 'k', epoch: epoch + 2, memoryBytes: 2, host: 'a' });
  });

  test('of claims that race, as many are granted as the quota has room for', async () => {
    const open = await make();
    const first = await open();
    const second = await open();
    const quotas = [{ name: 'ada', rigs: 3, memory_bytes: null }];
    const race = Array.from({ length: 12 }, (_, n) => claim(n % 2 ? first : second, `r${n}`, {}, { quotas }));
    expect((await Promise.all(race)).filter(({ kind }) => kind === 'granted')).toHaveLength(3);
    expect(await first.claims.all()).toHaveLength(3);
  });

  test('a takeover shuts out the last writer before the new one has written, and so does a release', async () => {
    const storage = await one();
    const append = (version, epoch) => storage.store.append('s', { version, epoch, claim: 'r' }, [event('X')]);
    await claim(storage, 'r');
    await append(0, 1);
    await storage.claims.takeOver();
    await expect(append(1, 1)).rejects.toThrow(AppendConflict);
    await append(1, 2);
    await storage.claims.release('r');
    await expect(append(2, 2)).rejects.toThrow(AppendConflict);
  });

  test('a checkpoint replaces the last, and a rebuild leaves only those of followers', async () => {
    const { projections, dropProjections } = await one();
    await projections.save('p', { cursor: '1', state: [1] });
    await projections.save('p', { cursor: '2', state: ['\0'] });
    await projections.save('follower:f', { cursor: '2', state: null });
    expect(await projections.load('p')).toEqual({ cursor: '2', state: ['\0'] });
    await dropProjections();
    expect([await projections.load('p'), await projections.load('follower:f')]).toEqual([
      undefined,
      { cursor: '2', state: null },
    ]);
  });

  test('the vault keeps the first that is added, and gives one taker what it holds', async () => {
    const { vault } = await one();
    const long = `p_%:${randomBytes(5000).toString('hex')}`;
    expect(new Set(await Promise.all([vault.add(long, 'one'), vault.add(long, 'two')])).size).toBe(1);
    await vault.put('px%:other', 'three');
    expect(await vault.names('p_%:')).toEqual([long]);
    expect((await Promise.all([vault.take(long), vault.take(long)])).filter(Boolean)).toHaveLength(1);
    expect([await vault.get(long), await vault.get('no\0ne')]).toEqual([undefined, undefined]);
  });

  test('the audit index finds by each filter, in either order, and again after a rebuild', async () => {
    const { store, auditIndex, dropProjections } = await one();
    const log = new AuditLog(store, auditIndex);
    await store.append('rig:r', at(0), [
      {
        ...event('Pushed', { new_commit: 'abc123', host: 'a.test' }),
        by: { name: 'Bot', kind: 'agent', person: 'Ada' },
      },
      { ...event('Other'), at: '2031-01-01T00:00:00.000Z', conversation: 'c' },
    ]);
    const find = async (query) => (await log.find({ after: null, limit: 10, ...query })).map(({ type }) => type);
    for (const query of [
      { by: 'bot' },
      { agent: 'BOT' },
      { person: 'ada' },
      { type: 'pushed' },
      { commit: 'abc' },
      { host: 'a.test' },
      { until: '2030-06-01' },
      { order: 'newest', after: '2' },
    ])
      expect(await find(query), JSON.stringify(query)).toEqual(['Pushed']);
    for (const query of [{ conversation: 'c' }, { since: '2030-06-01' }, { after: '1' }])
      expect(await find(query)).toEqual(['Other']);
    await dropProjections();
    expect(await find({ rig: 'r', workspace: 'w', order: 'newest' })).toEqual(['Other', 'Pushed']);
  });
});

describe('PostgreSQL', () => {
  const card = (name) => ({ name, machine: 'm', home: name });

  test('no reader passes an event whose transaction commits late', async () => {
    const url = await postgres.database();
    const { store } = await onPostgres(url);
    const slow = await postgres.connect(url);
    const batch = [
      { stream: 'late', version: 0, previous: null, epoch: 1, records: [toRecord('late', 1, null, event('Late'))] },
    ];
    await slow.query('BEGIN');
    await slow.query('SELECT append($1)', [JSON.stringify(batch)]);
    const quick = store.append('quick', at(0), [event('Quick')]);
    await eventually(async () => (await postgres.query(url, 'SELECT FROM pg_locks WHERE NOT granted')).length > 0);
    expect(await store.readAll(null, 10)).toEqual([]);
    await slow.query('COMMIT');
    await Promise.all([quick, slow.end()]);
    expect((await store.readAll(null, 10)).map(({ type, cursor }) => `${cursor} ${type}`)).toEqual([
      '1 Late',
      '2 Quick',
    ]);
  });

  test('a reader is woken for an event whose notice never came', async () => {
    const url = await postgres.database();
    const { store } = await onPostgres(url);
    const woken = new Promise((resolve) => store.onAppend(resolve));
    const { body, hash } = toRecord('s', 1, null, event('Quiet'));
    await postgres.query(url, "INSERT INTO events VALUES (1, 's', 1, 1, $1, $2)", body, hash);
    await woken;
    expect(await store.readAll(null, 10)).toMatchObject([{ type: 'Quiet' }]);
    for (const change of ["UPDATE events SET body = ''", 'DELETE FROM events', 'TRUNCATE events'])
      await expect(postgres.query(url, change)).rejects.toThrow(/append-only/);
  });

  test('broken JSON in an event or a checkpoint fails no read', async () => {
    const url = await postgres.database();
    const { store, projections } = await onPostgres(url);
    await postgres.query(url, "INSERT INTO events VALUES (1, 's', 1, 1, '{broken', '')");
    await postgres.query(url, "INSERT INTO checkpoints VALUES ('c', 1, '{broken')");
    await store.append('s', at(1), [event('After')]);
    expect((await store.readAll(null, 10)).map(({ type }) => type)).toEqual(['EventDamaged', 'After']);
    expect(await projections.load('c')).toEqual({ cursor: '1', state: undefined });
  });

  test('a crash of the database is an outage, loses nothing, and wakes readers when it is over', async () => {
    const { store } = await onPostgres(await postgres.database());
    await store.append('s', at(0), [event('Before')]);
    await postgres.crash();
    await expect(store.append('s', at(1), [event('During')])).rejects.toThrow(Outage);
    const woken = new Promise((resolve) => store.onAppend(resolve));
    await postgres.start();
    await woken;
    await store.append('s', at(1), [event('After')]);
    expect((await store.readStream('s', 0, 10)).map(({ type }) => type)).toEqual(['Before', 'After']);
  });

  test("a conversation's rigs are claimed on one host, and no host releases another's", async () => {
    const url = await postgres.database();
    const a = await onPostgres(url, 'a');
    const b = await onPostgres(url, 'b');
    await claim(a, 'r1', { conversation: 'c', memoryBytes: 100 });
    expect(await claim(b, 'r2', { conversation: 'c' }, { among: ['a'] })).toEqual({ kind: 'elsewhere', host: 'a' });
    expect(await claim(b, 'r3', { conversation: 'c' })).toMatchObject({ kind: 'granted' });
    await b.claims.release('r1');
    expect([await b.claims.takeOver('r1'), await b.claims.get('r1')]).toMatchObject([[], { host: 'a', epoch: 1 }]);
  });

  test('a silent host is declared dead only by one that has been heard for a whole lease, which takes its claims and duties', async () => {
    const url = await postgres.database();
    const a = await onPostgres(url, 'a');
    const b = await onPostgres(url, 'b');
    await Promise.all([a.roster.join(card('A')), b.roster.join(card('B'))]);
    await claim(b, 'r');
    expect([await b.roster.holds('d'), await a.roster.holds('d')]).toEqual([true, false]);
    const age = (column, id) =>
      postgres.query(url, `UPDATE hosts SET ${column} = now() - interval '61s' WHERE id = $1`, id);
    await age('seen_at', 'b');

    // As after an outage: it was silent itself, or its last beat failed.
    await Promise.all([age('seen_at', 'a'), age('steady_since', 'a')]);
    expect((await a.roster.beat(true)).declared).toEqual([]);
    await age('steady_since', 'a');
    expect((await a.roster.beat(false)).declared).toEqual([]);

    await age('steady_since', 'a');
    expect(await a.roster.beat(true)).toMatchObject({ declared: ['b'], leases: [{ rig: 'r', epoch: 2, lostBy: 'B' }] });
    expect(await a.roster.holds('d')).toBe(true);
    expect(await b.roster.beat(true)).toMatchObject({ leases: [], members: [{ state: 'up' }, { state: 'up' }] });
    expect(await b.roster.holds('d')).toBe(false);
  });

  test('a copy of a home cannot join beside it, and a restart shuts out the last process', async () => {
    const url = await postgres.database();
    const first = await onPostgres(url);
    const next = await onPostgres(url);
    await first.roster.join(card('A'));
    await expect(next.roster.join(card('copy'))).rejects.toThrow(/host\.id/);
    await next.roster.join(card('A'));
    await expect(first.roster.beat(true)).rejects.toThrow(/Another server has joined/);
  });

  test("sslmode means what it does to PostgreSQL's own programs, and a database's owner needs no other right", async () => {
    await postgres.query('postgres://-/postgres', 'CREATE ROLE team LOGIN');
    const byAddress = (await postgres.database('OWNER team')).replace('postgres@', 'team@');
    const byName = byAddress.replace('127.0.0.1', 'localhost');
    const root = `sslrootcert=${scratch({ 'ca.pem': authority.cert })}/ca.pem`;
    const encrypts = async (url) => {
      const storage = await postgresStorage(`${url}&application_name=tried`, {
        host: 'a',
        secretKey: KEY,
        leaseMs: 60_000,
      });
      const sql = `SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
        WHERE application_name = 'tried' ORDER BY backend_start DESC`;
      return (await postgres.query(byAddress, sql).finally(() => storage.close()))[0].ssl;
    };
    expect(await encrypts(`${byAddress}?sslmode=disable`)).toBe(false);
    for (const mode of ['prefer', 'require', `verify-ca&${root}`])
      expect(await encrypts(`${byAddress}?sslmode=${mode}`), mode).toBe(true);
    expect(await encrypts(`${byName}?sslmode=verify-full&${root}`)).toBe(true);
    for (const [url, why] of [
      [`${byAddress}?sslmode=verify-full&${root}`, /does not match.*name that is in its certificate/],
      [`${byName}?sslmode=verify-full`, /certificate.*add &sslrootcert/],
      [`${byName}?sslrootcert=system`, /certificate/],
      [`${byName}?sslrootcert=system&sslmode=require`, /must be verify-full/],
      [`${byName}?sslmode=verify-ca`, /needs sslrootcert/],
      [`${byName}?sslmode=required`, /expected one of disable/],
    ])
      await expect(encrypts(url)).rejects.toThrow(why);
  });

  test('servers that start at once make one schema; another key, encoding or a later format is refused', async () => {
    const url = await postgres.database();
    await Promise.all(['a', 'b', 'c'].map((host) => onPostgres(url, host)));
    await expect(onPostgres(url, 'd', { secretKey: Buffer.alloc(32, 1) })).rejects.toThrow(/RIGYARD_SECRET_KEY/);
    await postgres.query(url, 'UPDATE meta SET format = 999');
    await expect(onPostgres(url)).rejects.toThrow(/later Rigyard/);
    await expect(onPostgres(await postgres.database("ENCODING 'LATIN1' TEMPLATE template0"))).rejects.toThrow(/UTF8/);
    await expect(onPostgres(`${url}x`.replace('@', ':hunter2@'))).rejects.toThrow(/^(?!.*hunter2).*does not exist/);
  });
});

describe('SQLite', () => {
  test('each event names the hash of the stored bytes before it, and none can change', async () => {
    const db = openDatabase(':memory:');
    await sqliteEventStore(db).append('a', at(0), [event('X'), event('Y')]);
    const [first, second] = db.prepare('SELECT body FROM events ORDER BY version').pluck().all();
    expect(JSON.parse(second).previous).toBe(createHash('sha256').update(first).digest('hex'));
    expect(() => db.exec("UPDATE events SET body = ''")).toThrow(/append-only/);
    expect(() => db.exec('DELETE FROM events')).toThrow(/append-only/);
  });

  test('a reopened file still flushes every commit, and a later format is refused', () => {
    const path = join(scratch(), 'events.db');
    openDatabase(path).close();
    const db = openDatabase(path);
    expect(db.pragma('synchronous', { simple: true })).toBe(2);
    db.pragma('user_version = 999');
    expect(() => openDatabase(path)).toThrow(/later Rigyard/);
  });
});
