import { positionOf } from '../../events/store/position.js';
import type { AuditIndex, AuditRow } from '../../projections/audit-log.js';
import type { Database, Value } from './database.js';

/** The table's columns of text, in order, by the filter that reads each. */
const COLUMNS = {
  workspace: 'workspace',
  conversation: 'conversation',
  rig: 'rig',
  by: 'author',
  person: 'person',
  agent: 'agent',
  type: 'type',
  host: 'host',
  commit: 'commit_id',
  family: 'family',
} as const;
type Filter = keyof typeof COLUMNS;
const FILTERS = Object.keys(COLUMNS) as Filter[];
const CASELESS: readonly Filter[] = ['by', 'person', 'agent', 'type'];
/** An index entry holds about 2,700 bytes. Every name of ours is shorter than this. */
const INDEXED_CHARACTERS = 600;

function indexed(filter: Filter, text: string | null): string | null {
  const start = text?.slice(0, INDEXED_CHARACTERS) ?? null;
  return start && CASELESS.includes(filter) ? start.toLowerCase() : start;
}

/** All servers fill it, each from where the last has got to. */
export function postgresAuditIndex(db: Database): AuditIndex {
  let from = 0;
  return {
    async cursor() {
      const [row] = await db.query<{ cursor: number }>("SELECT cursor FROM checkpoints WHERE name = 'audit'");
      from = row?.cursor ?? 0;
      return row ? String(from) : null;
    },
    async add(rows, through) {
      const column = (pick: (row: AuditRow) => Value): Value[] => rows.map(pick);
      const texts = FILTERS.map((_, index) => `$${index + 5}::text[]`).join(', ');
      // If the index has been emptied since `from` was read, the cursor stays away, and it is filled from the start.
      await db.query(
        `WITH added AS (INSERT INTO audit SELECT * FROM unnest($3::bigint[], ${texts}, $4::bigint[]) ON CONFLICT DO NOTHING RETURNING 1)
        INSERT INTO checkpoints SELECT 'audit', $2, 'null' FROM (SELECT count(*) FROM added) AS first
        WHERE $1::bigint <= coalesce((SELECT cursor FROM checkpoints WHERE name = 'audit'), 0)
        ON CONFLICT (name) DO UPDATE SET cursor = greatest(checkpoints.cursor, excluded.cursor)`,
        from,
        through,
        column(({ cursor }) => cursor),
        column(({ at }) => at),
        ...FILTERS.map((filter) => column((row) => indexed(filter, row[filter]))),
      );
    },
    async find(query) {
      const { since, until, after, order, limit } = query;
      const values: Value[] = [];
      const bound = (value: Value): string => `$${values.push(value)}`;
      const where = FILTERS.flatMap((filter) => {
        const wanted = query[filter];
        if (wanted === undefined) return [];
        const value = bound(indexed(filter, wanted));
        return filter === 'commit'
          ? `commit_id >= ${value} AND commit_id < ${value} || 'g'`
          : `${COLUMNS[filter]} = ${value}`;
      });
      if (since) where.push(`at >= ${bound(Date.parse(since))}`);
      if (until) where.push(`at <= ${bound(Date.parse(until))}`);
      if (after !== null) where.push(`position ${order === 'newest' ? '<' : '>'} ${bound(positionOf(after))}`);
      const page = `ORDER BY position ${order === 'newest' ? 'DESC' : 'ASC'} LIMIT ${bound(limit)}`;
      const rows = await db.search<{ position: number }>(
        `SELECT position FROM audit WHERE ${where.join(' AND ') || 'true'} ${page}`,
        ...values,
      );
      return rows.map(({ position }) => String(position));
    },
  };
}
