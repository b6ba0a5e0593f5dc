import { EventEmitter } from 'node:events';
import type { Database } from 'better-sqlite3';
import { type EventRow, eventOfRow, positionOf } from '../../events/store/position.js';
import { toRecord } from '../../events/store/record.js';
import {
  AppendConflict,
  type EventStore,
  type Expected,
  type NewEvent,
  type RawEvent,
  type RawLog,
  type StoredEvent,
} from '../../events/store/store.js';

interface Append {
  stream: string;
  expected: Expected;
  events: readonly NewEvent[];
  resolve(events: StoredEvent[]): void;
  reject(error: unknown): void;
}

export function sqliteRawLog(db: Database): RawLog {
  const select = 'SELECT CAST(position AS TEXT) AS cursor, stream, version, body, hash FROM events';
  const after = db.prepare<[number, number], RawEvent>(`${select} WHERE position > ? ORDER BY position LIMIT ?`);
  const at = db.prepare<[string, number], RawEvent>(`${select} WHERE stream = ? AND version = ?`);
  // SQLite gives out positions without gaps, and keeps the last that it gave.
  const hole = db.prepare<[], { position: number }>(`
    SELECT before + 1 AS position FROM (SELECT 0 AS before UNION ALL SELECT position FROM events)
    WHERE before < (SELECT seq FROM sqlite_sequence WHERE name = 'events')
      AND NOT EXISTS (SELECT 1 FROM events WHERE events.position = before + 1)
    LIMIT 1`);
  return {
    readRaw: async (cursor, limit) => after.all(positionOf(cursor), limit),
    rawAt: async (stream, version) => at.get(stream, version),
    firstHole: async () => hole.get()?.position.toString() ?? null,
  };
}

export function sqliteEventStore(db: Database): EventStore {
  const last = db.prepare<[string], { version: number; epoch: number; hash: string }>(
    'SELECT version, epoch, hash FROM events WHERE stream = ? ORDER BY version DESC LIMIT 1',
  );
  const insert = db.prepare('INSERT INTO events (stream, version, epoch, body, hash) VALUES (?, ?, ?, ?, ?)');
  const select = <Values extends unknown[]>(where: string) =>
    db.prepare<Values, EventRow>(`SELECT position, stream, version, body, hash FROM events WHERE ${where}`);
  const ofStream = select<[string, number, number]>('stream = ? AND version > ? ORDER BY version LIMIT ?');
  const ofAll = select<[number, number]>('position > ? ORDER BY position LIMIT ?');
  const at = select<[number]>('position = ?');
  const claimed = db.prepare<[string], number>('SELECT epoch FROM claims WHERE rig = ?').pluck();
  const head = db.prepare<[], { position: number | null }>('SELECT max(position) AS position FROM events');
  const appended = new EventEmitter().setMaxListeners(0);
  const waiting: Append[] = [];

  function write({ stream, expected, events }: Append): StoredEvent[] | AppendConflict {
    const top = last.get(stream) ?? { version: 0, epoch: 0, hash: null };
    const lost = expected.claim !== undefined && claimed.get(expected.claim) !== expected.epoch;
    if (lost || top.epoch > expected.epoch) return new AppendConflict(`${stream} has a later owner.`);
    if (top.version !== expected.version)
      return new AppendConflict(`${stream} is at version ${top.version}, not ${expected.version}.`);
    let previous = top.hash;
    return events.map((event, index) => {
      const version = top.version + index + 1;
      const { body, hash } = toRecord(stream, version, previous, event);
      previous = hash;
      const { lastInsertRowid } = insert.run(stream, version, expected.epoch, body, hash);
      return { ...event, stream, version, hash, cursor: String(lastInsertRowid) };
    });
  }
  const writeAll = db.transaction((batch: Append[]) => batch.map((append) => ({ append, outcome: write(append) })));

  /** The appends of one turn of the event loop share a commit, and so one flush to disk. */
  function commit(): void {
    const batch = waiting.splice(0);
    try {
      for (const { append, outcome } of writeAll.immediate(batch)) {
        if (outcome instanceof AppendConflict) append.reject(outcome);
        else append.resolve(outcome);
      }
    } catch (error) {
      for (const append of batch) append.reject(error);
      return;
    }
    appended.emit('append');
  }

  return {
    ...sqliteRawLog(db),
    append: (stream, expected, events) =>
      new Promise((resolve, reject) => {
        if (waiting.push({ stream, expected, events, resolve, reject }) === 1) setImmediate(commit);
      }),
    readStream: async (stream, afterVersion, limit) => ofStream.all(stream, afterVersion, limit).map(eventOfRow),
    readLast: async (stream) => ofStream.all(stream, (last.get(stream)?.version ?? 1) - 1, 1).map(eventOfRow)[0],
    readAll: async (after, limit) => ofAll.all(positionOf(after), limit).map(eventOfRow),
    readAt: async (cursors) => cursors.flatMap((cursor) => at.all(positionOf(cursor))).map(eventOfRow),
    head: async () => head.get()?.position?.toString() ?? null,
    onAppend(listener) {
      appended.on('append', listener);
      return () => appended.off('append', listener);
    },
  };
}
