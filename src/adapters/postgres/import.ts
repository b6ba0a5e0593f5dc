import type { Database as Sqlite } from 'better-sqlite3';
import { FOLLOWER_PREFIX } from '../../events/store/store.js';
import { invalid } from '../../protocol/errors.js';
import type { Database, Value } from './database.js';
import { postgresVaultTable } from './vault.js';

const BATCH_EVENTS = 500;

/** Copies a SQLite store, row for row: positions, epochs and hashes stay as they are, and so cursors and seals hold. */
export class Import {
  constructor(
    private readonly from: Sqlite,
    private readonly to: Database,
  ) {}

  /** Shuts servers out until `finish`. False if the database has all of this log already, and servers have used it. */
  async begin(home: string): Promise<boolean> {
    const theirs = await this.head();
    const ours = this.from.prepare<[], number | null>('SELECT max(position) FROM events').pluck().get() ?? 0;
    const shared = Math.min(theirs, ours);
    const [row] = await this.to.query<{ hash: string }>('SELECT hash FROM events WHERE position = $1', shared);
    const own = this.from.prepare<[number], string>('SELECT hash FROM events WHERE position = ?').pluck().get(shared);
    const isUsed = (await this.to.query('SELECT FROM hosts LIMIT 1')).length > 0;
    if (row?.hash !== own || (theirs > 0 && ours === 0) || (isUsed && theirs < ours) || (!isUsed && theirs > ours))
      throw invalid(
        "That database holds other events than this home's, and two logs cannot be merged. Name an empty one.",
      );
    if (!isUsed) await this.to.query('UPDATE meta SET importing = $1', home);
    return !isUsed;
  }

  /** Each batch is one commit, and it goes on after the last. */
  async copyEvents(report: (copied: number) => void): Promise<void> {
    const select = this.from
      .prepare<[number, number], Value[]>(
        'SELECT position, stream, version, epoch, body, hash FROM events WHERE position > ? ORDER BY position LIMIT ?',
      )
      .raw();
    for (let after = await this.head(); ; report(after)) {
      const rows = select.all(after, BATCH_EVENTS);
      if (rows.length === 0) return;
      await this.insert('events', ['bigint', 'text', 'integer', 'integer', 'text', 'text'], rows);
      after = Number(rows.at(-1)?.[0]);
    }
  }

  /** All that is neither an event nor rebuilt from them. */
  async copyRest(host: string): Promise<void> {
    const rows = (sql: string, ...values: string[]): Value[][] =>
      this.from
        .prepare<string[], Value[]>(sql)
        .raw()
        .all(...values);
    for (const table of ['vault', 'claims', 'released_keys', 'checkpoints'])
      await this.to.query(`DELETE FROM ${table}`);
    await this.insert('released_keys', ['text', 'text'], rows('SELECT key, rig FROM released_keys'));
    await this.insert(
      'claims',
      ['text', 'text', 'text', 'text', 'text', 'text', 'bigint', 'text', 'integer'],
      rows('SELECT rig, key, workspace, conversation, person, agent, memory_bytes, ?, epoch FROM claims', host),
    );
    await this.insert(
      'checkpoints',
      ['text', 'bigint', 'text'],
      rows('SELECT name, CAST(cursor AS INTEGER), state FROM checkpoints WHERE instr(name, ?) = 1', FOLLOWER_PREFIX),
    );
    const vault = postgresVaultTable(this.to);
    for (const [name, sealed] of rows('SELECT name, sealed FROM vault'))
      await vault.put(name as string, sealed as Buffer);
  }

  async finish(): Promise<void> {
    await this.to.query('ANALYZE events');
    await this.to.query('UPDATE meta SET importing = NULL');
  }

  private async head(): Promise<number> {
    return (await this.to.query<{ head: number | null }>('SELECT max(position) AS head FROM events'))[0]?.head ?? 0;
  }

  private async insert(table: string, types: readonly string[], rows: readonly Value[][]): Promise<void> {
    const lists = types.map((type, index) => `$${index + 1}::${type}[]`).join(', ');
    const columns = types.map((_, index) => rows.map((row) => row[index] ?? null));
    await this.to.query(`INSERT INTO ${table} SELECT * FROM unnest(${lists}) ON CONFLICT DO NOTHING`, ...columns);
  }
}
