import type { Database } from 'better-sqlite3';
import type { CheckpointStore } from '../../events/store.js';

export function sqliteCheckpoints(db: Database): CheckpointStore {
  const select = db.prepare<[string], { cursor: string; state: string }>(
    'SELECT cursor, state FROM checkpoints WHERE name = ?',
  );
  const replace = db.prepare('INSERT OR REPLACE INTO checkpoints (name, cursor, state) VALUES (?, ?, ?)');
  return {
    async load(name) {
      const row = select.get(name);
      return row && { cursor: row.cursor, state: JSON.parse(row.state) };
    },
    async save(name, { cursor, state }) {
      replace.run(name, cursor, JSON.stringify(state));
    },
  };
}
