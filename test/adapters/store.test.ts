import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sqliteCheckpoints } from '../../src/adapters/sqlite/checkpoints.js';
import { sqliteClaims } from '../../src/adapters/sqlite/claims.js';
import { openDatabase } from '../../src/adapters/sqlite/database.js';
import { sqliteEventStore } from '../../src/adapters/sqlite/event-store.js';
import { at, event, eventStoreSuite } from '../support/event-store-suite.js';
import { scratch } from '../support/folders.js';

/** Each gives a function that opens one and the same empty store. */
const STORES = {
  sqlite() {
    const path = join(scratch(), 'events.db');
    return () => {
      const db = openDatabase(path);
      return { store: sqliteEventStore(db), claims: sqliteClaims(db), checkpoints: sqliteCheckpoints(db) };
    };
  },
};

describe.each(Object.entries(STORES))('the store contract: %s', (_name, make) => {
  eventStoreSuite(() => {
    const open = make();
    return () => open().store;
  });

  test('claims give one rig for a key, within the budget', async () => {
    const { claims } = make()();
    const claim = (rig, key) => claims.claim({ rig, key, memoryBytes: 2, budgetBytes: 5 });
    expect(await claim('a', 'k')).toMatchObject({ kind: 'granted', previous: null });
    expect(await claim('b', 'k')).toEqual({ kind: 'taken', rig: 'a' });
    expect(await claim('c', null)).toMatchObject({ kind: 'granted' });
    expect(await claim('d', null)).toEqual({ kind: 'short', missingBytes: 1 });
    await claims.release('a');
    const { epoch, previous } = await claim('e', 'k');
    expect(previous).toBe('a');
    expect((await claims.takeOver()).find(({ rig }) => rig === 'e').epoch).toBeGreaterThan(epoch);
  });

  test('a checkpoint replaces the last', async () => {
    const open = make();
    await open().checkpoints.save('p', { cursor: '1', state: [1] });
    await open().checkpoints.save('p', { cursor: '2', state: [2] });
    expect(await open().checkpoints.load('p')).toEqual({ cursor: '2', state: [2] });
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
