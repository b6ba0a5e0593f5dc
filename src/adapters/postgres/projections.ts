import { type ProjectionStore, FOLLOWER_PREFIX, parseState } from '../../events/store/store.js';
import type { Database } from './database.js';

export function postgresProjections(db: Database): ProjectionStore {
  return {
    async load(name) {
      const [row] = await db.query<{ cursor: string; state: string }>(
        'SELECT cursor::text, state FROM checkpoints WHERE name = $1',
        name,
      );
      return row && { cursor: row.cursor, state: parseState(row.state) };
    },
    // A server that lags, or was cut off, sets none back.
    async save(name, { cursor, state }) {
      await db.query(
        `INSERT INTO checkpoints VALUES ($1, $2, $3) ON CONFLICT (name)
        DO UPDATE SET cursor = excluded.cursor, state = excluded.state WHERE checkpoints.cursor <= excluded.cursor`,
        name,
        cursor,
        JSON.stringify(state),
      );
    },
  };
}

/** They are rebuilt from the events when they are next read. */
export async function dropPostgresProjections(db: Database): Promise<void> {
  await db.query(
    'WITH emptied AS (DELETE FROM audit) DELETE FROM checkpoints WHERE NOT starts_with(name, $1)',
    FOLLOWER_PREFIX,
  );
}
