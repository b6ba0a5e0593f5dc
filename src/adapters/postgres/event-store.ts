import { setImmediate as nextTurn } from 'node:timers/promises';
import { type EventRow, eventOfRow, positionOf } from '../../events/store/position.js';
import { type EventRecord, toRecord } from '../../events/store/record.js';
import {
  AppendConflict,
  type EventStore,
  type Expected,
  type RawEvent,
  type RawLog,
} from '../../events/store/store.js';
import { storable } from './connection.js';
import type { Database } from './database.js';

const BATCH_APPENDS = 500;
const KNOWN_HEADS = 5000;

interface Append {
  given: Expected & { stream: string; previous: string | null; records: EventRecord[] };
  resolve(position: number): void;
  reject(error: unknown): void;
}

export function postgresRawLog(db: Database): RawLog {
  const select = 'SELECT position::text AS cursor, stream, version, body, hash FROM events';
  return {
    readRaw: async (after, limit) =>
      db.query(`${select} WHERE position > $1 ORDER BY position LIMIT $2`, positionOf(after), limit),
    rawAt: async (stream, version) =>
      (await db.query<RawEvent>(`${select} WHERE stream = $1 AND version = $2::bigint`, stream, version))[0],
    async firstHole() {
      const [hole] = await db.query<{ cursor: string }>(`
        SELECT (before + 1)::text AS cursor
        FROM (SELECT position, lag(position, 1, 0::bigint) OVER (ORDER BY position) AS before FROM events) AS pairs
        WHERE position > before + 1 LIMIT 1`);
      return hole?.cursor ?? null;
    },
  };
}

export function postgresEventStore(db: Database): EventStore {
  const raw = postgresRawLog(db);
  const select = 'SELECT position, stream, version, body, hash FROM events';
  const read = async (rest: string, ...values: (string | number | number[])[]) =>
    (await db.query<EventRow>(`${select} ${rest}`, ...values)).map(eventOfRow);
  /** The last event that this server wrote to each stream, which spares the next append a read. */
  const heads = new Map<string, { version: number; hash: string | null }>();
  const waiting: Append[] = [];
  let committing = false;

  /** Appends that come while one batch commits share the next, and so one flush to disk. */
  async function commitAll(): Promise<void> {
    committing = true;
    await nextTurn();
    while (waiting.length > 0) {
      const batch = waiting.splice(0, BATCH_APPENDS);
      try {
        const given = JSON.stringify(batch.map((each) => each.given));
        const rows = await db.query<{ first: number }>('SELECT append($1) AS first', given);
        for (const [index, { first }] of rows.entries()) batch[index]?.resolve(first);
      } catch (error) {
        for (const append of batch) append.reject(error);
      }
    }
    committing = false;
  }

  async function hashAt(stream: string, version: number): Promise<string | null> {
    const known = heads.get(stream);
    heads.delete(stream);
    if (known?.version === version) return known.hash;
    return version === 0 ? null : ((await raw.rawAt(stream, version))?.hash ?? null);
  }

  return {
    ...raw,
    async append(stream, expected, events) {
      const previous = await hashAt(stream, expected.version);
      let head = { version: expected.version, hash: previous };
      const written = events.map((event) => {
        const version = head.version + 1;
        const record = toRecord(stream, version, head.hash, event);
        head = { version, hash: record.hash };
        return { record, event: { ...event, stream, version, hash: record.hash } };
      });
      const given = { ...expected, stream: storable(stream), previous, records: written.map(({ record }) => record) };
      const first = await new Promise<number>((resolve, reject) => {
        waiting.push({ given, resolve, reject });
        if (!committing) void commitAll();
      });
      if (first < 0) throw new AppendConflict(`${stream} has a later owner.`);
      if (first === 0) throw new AppendConflict(`${stream} is not at version ${expected.version}.`);
      if (heads.set(stream, head).size > KNOWN_HEADS) heads.delete(heads.keys().next().value ?? '');
      db.reached(first + events.length - 1);
      return written.map(({ event }, index) => ({ ...event, cursor: String(first + index) }));
    },
    readStream: (stream, afterVersion, limit) =>
      read('WHERE stream = $1 AND version > $2::bigint ORDER BY version LIMIT $3', stream, afterVersion, limit),
    readLast: async (stream) => (await read('WHERE stream = $1 ORDER BY version DESC LIMIT 1', stream))[0],
    readAll: async (after, limit) => read('WHERE position > $1 ORDER BY position LIMIT $2', positionOf(after), limit),
    readAt: async (cursors) =>
      read(
        'JOIN unnest($1::bigint[]) WITH ORDINALITY AS wanted (position, nth) USING (position) ORDER BY nth',
        cursors.map(positionOf),
      ),
    head: async () =>
      (await db.query<{ head: string | null }>('SELECT max(position)::text AS head FROM events'))[0]?.head ?? null,
    onAppend: (listener) => db.onAppend(listener),
  };
}
