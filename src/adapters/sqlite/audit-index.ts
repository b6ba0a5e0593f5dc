import type { Database } from 'better-sqlite3';
import { isCursor, positionOf } from '../../events/store/position.js';
import type { AuditIndex, AuditQuery, AuditRow } from '../../projections/audit-log.js';

/** Each has an index, and all but the first two and the last have one with the type too. */
const CONDITIONS = {
  commit: "commit_id >= @commit AND commit_id < @commit || 'g'",
  family: 'family = @family',
  rig: 'rig = @rig',
  conversation: 'conversation = @conversation',
  host: 'host = @host',
  agent: 'agent = @agent',
  by: 'author = @by',
  person: 'person = @person',
  workspace: 'workspace = @workspace',
  type: 'type = @type',
} as const;
type Filter = keyof typeof CONDITIONS;

const CHECKPOINT = 'audit';
/** How far each index is read to tell which is the shortest. */
const PROBED_ROWS = 1000;
const END = Number.MAX_SAFE_INTEGER;

export function sqliteAuditIndex(db: Database): AuditIndex {
  const one = <Value>(sql: string) => db.prepare<unknown[], Value>(sql).pluck();
  const checkpoint = one<string>('SELECT cursor FROM checkpoints WHERE name = ?');
  const latestOfAll = one<number | null>('SELECT max(latest) FROM audit');
  const lastRow = one<number | null>('SELECT max(position) FROM audit');
  const firstFrom = one<number>('SELECT position FROM audit WHERE latest >= ? ORDER BY latest, position LIMIT 1');
  const lastSetBack = one<number | null>(
    'SELECT max(position) FROM audit INDEXED BY audit_set_back WHERE at < latest AND latest > ? AND at <= ?',
  );
  const advance = db.prepare("INSERT OR REPLACE INTO checkpoints (name, cursor, state) VALUES (?, ?, 'null')");
  const insert = db.prepare('INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)');
  const insertAll = db.transaction((rows: readonly AuditRow[], through: string) => {
    let latest = latestOfAll.get() ?? 0;
    for (const { cursor, workspace, conversation, rig, by, person, agent, type, host, commit, at, family } of rows) {
      latest = Math.max(latest, at);
      const who = [workspace, conversation, rig, by, person, agent];
      insert.run(positionOf(cursor), ...who, type, host, commit, at, latest, family);
    }
    advance.run(CHECKPOINT, through);
  });

  /** Times become positions, so that a page costs the same wherever it is in the log. */
  function boundsOf({ since, until, after, order }: AuditQuery): Record<'from' | 'to' | 'low' | 'high', number> {
    const from = since ? Date.parse(since) : 0;
    const to = until ? Date.parse(until) : END;
    const low = firstFrom.get(from) ?? END;
    const high = Math.max((firstFrom.get(to + 1) ?? END) - 1, lastSetBack.get(to, to) ?? 0);
    if (after === null) return { from, to, low, high };
    return order === 'newest'
      ? { from, to, low, high: Math.min(high, positionOf(after) - 1) }
      : { from, to, low: Math.max(low, positionOf(after) + 1), high };
  }

  /** SQLite cannot know which of a query's values is the rarest. */
  function indexFor(filters: Filter[], values: object): string {
    const typed = filters.includes('type');
    const choices = filters
      .filter((name) => name !== 'type' || filters.length === 1)
      .map((name) => {
        const withType = typed && !['type', 'commit', 'family'].includes(name);
        const where = ['position BETWEEN @low AND @high', CONDITIONS[name], ...(withType ? [CONDITIONS.type] : [])];
        return { index: `INDEXED BY audit_by_${name}${withType ? '_type' : ''}`, where: where.join(' AND ') };
      });
    if (choices.length < 2) return choices[0]?.index ?? 'NOT INDEXED';
    const lengths = choices.map(
      ({ index, where }) =>
        one<number>(`SELECT count(*) FROM (SELECT 1 FROM audit ${index} WHERE ${where} LIMIT ${PROBED_ROWS})`).get(
          values,
        ) ?? 0,
    );
    return choices[lengths.indexOf(Math.min(...lengths))]?.index ?? '';
  }

  return {
    async cursor() {
      // A checkpoint that is damaged or gone may be behind the rows, which cannot be added twice.
      const saved = checkpoint.get(CHECKPOINT) ?? '';
      const position = Math.max(isCursor(saved) ? Number(saved) : 0, lastRow.get() ?? 0);
      return position === 0 ? null : String(position);
    },
    add: async (rows, through) => insertAll.immediate(rows, through),
    async find(query) {
      const filters = (Object.keys(CONDITIONS) as Filter[]).filter((name) => query[name] !== undefined);
      const where = ['position BETWEEN @low AND @high', 'at BETWEEN @from AND @to'];
      where.push(...filters.map((name) => CONDITIONS[name]));
      const values = { ...query, ...boundsOf(query) };
      const order = `ORDER BY position ${query.order === 'newest' ? 'DESC' : 'ASC'}`;
      const page = `SELECT position FROM audit ${indexFor(filters, values)} WHERE ${where.join(' AND ')} ${order} LIMIT @limit`;
      return one<number>(page).all(values).map(String);
    },
  };
}
