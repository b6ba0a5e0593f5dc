import type { Database } from 'better-sqlite3';
import { isCursor } from '../../events/store/position.js';
import { type ProjectionStore, parseState } from '../../events/store/store.js';

export function sqliteProjections(db: Database): ProjectionStore {
  const select = db.prepare<[string], { cursor: string; state: string }>(
    'SELECT cursor, state FROM checkpoints WHERE name = ?',
  );
  const replace = db.prepare('INSERT OR REPLACE INTO checkpoints (name, cursor, state) VALUES (?, ?, ?)');
  return {
    async load(name) {
      const row = select.get(name);
      return row && isCursor(row.cursor) ? { cursor: row.cursor, state: parseState(row.state) } : undefined;
    },
    async save(name, { cursor, state }) {
      replace.run(name, cursor, JSON.stringify(state));
    },
  };
}
