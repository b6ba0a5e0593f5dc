import type { Database } from 'better-sqlite3';
import type { AuditIndex } from '../../projections/audit-log.js';
import type { AuditEvent } from '../../protocol/history.js';
import { type EventRow, eventOfRow, positionOf } from './event-store.js';

const CONDITIONS = {
  rig: 'rig = ?',
  conversation: 'conversation = ?',
  by: 'author = ?',
  type: 'type = ?',
  workspace: 'workspace = ?',
  since: 'at >= ?',
  until: 'at <= ?',
} as const;

export function sqliteAuditIndex(db: Database): AuditIndex {
  const last = db.prepare<[], { position: number | null }>('SELECT max(position) AS position FROM audit');
  const insert = db.prepare(
    'INSERT INTO audit (position, workspace, conversation, rig, author, type, at) VALUES (?, ?, ?, ?, ?, ?, ?)',
  );
  const insertAll = db.transaction((events: readonly AuditEvent[]) => {
    for (const { cursor, workspace, conversation, rig, by, type, at } of events) {
      insert.run(positionOf(cursor), workspace, conversation, rig, by.name, type, at);
    }
  });

  return {
    cursor: async () => last.get()?.position?.toString() ?? null,
    add: async (events) => insertAll.immediate(events),
    async find(query) {
      const filters = (Object.keys(CONDITIONS) as (keyof typeof CONDITIONS)[]).filter(
        (name) => query[name] !== undefined,
      );
      const where = ['position > ?', ...filters.map((name) => CONDITIONS[name])].join(' AND ');
      const page = `SELECT position FROM audit WHERE ${where} ORDER BY position LIMIT ?`;
      return db
        .prepare<unknown[], EventRow>(
          `SELECT position, body, hash FROM events WHERE position IN (${page}) ORDER BY position`,
        )
        .all(positionOf(query.after), ...filters.map((name) => query[name]), query.limit)
        .map(eventOfRow);
    },
  };
}
