import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import pg from 'pg';
import type { Outage } from '../../events/store/store.js';
import { classified, Connections, outageOf, sqlFile, storable } from './connection.js';

const POOL = { min: 2, max: 5 };
const POLL_MS = 1000;
const RECONNECT_MS = 250;

export type Value = string | number | boolean | Buffer | null | readonly Value[];

const cleaned = (value: Value): Value =>
  typeof value === 'string' ? storable(value) : Array.isArray(value) ? value.map(cleaned) : value;

/**
 * A pool, and one connection that watches the database: it hears of appends, and asks for the log's head every second, so
 * a notice that is lost costs only that second. While it gets no answer, every query fails at once with an `Outage`.
 */
export class Database {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly inTurn = pLimit(1);
  private readonly closed = new AbortController();
  private readonly statements = new Map<string, string>();
  private readonly connections: Connections;
  private readonly pool: pg.Pool;
  private watcher: pg.Client | undefined;
  private outage: Outage | undefined;
  private head = 0;

  private constructor(
    url: string,
    private readonly timeoutMs: number,
  ) {
    this.connections = new Connections(url);
    const session = sqlFile('session');
    // The pool waits for this, though its types do not say so.
    const onConnect = (client: pg.ClientBase): unknown => client.query(session);
    this.pool = new pg.Pool({ ...this.connections.config, ...POOL, onConnect });
    // The pool drops a connection that breaks, and a query that was using it fails.
    this.pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** `timeoutMs` is how long the database may be silent before that counts as an outage. */
  static async open(url: string, timeoutMs: number): Promise<Database> {
    const database = new Database(url, timeoutMs);
    await database.listen();
    void database.watch();
    return database;
  }

  /** For a statement whose best plan does not depend on its values. Each connection plans it once. */
  query<Row extends object>(text: string, ...values: Value[]): Promise<Row[]> {
    if (!this.statements.has(text)) this.statements.set(text, `s${this.statements.size}`);
    return this.run({ name: this.statements.get(text), text }, values);
  }

  search<Row extends object>(text: string, ...values: Value[]): Promise<Row[]> {
    return this.run({ text }, values);
  }

  /** On the watching connection, where no other work can hold it up. */
  urgent<Row extends object>(text: string, ...values: Value[]): Promise<Row[]> {
    return this.inTurn(async () => {
      if (this.outage || !this.watcher) throw this.outage;
      return (await this.withTimeout(this.watcher.query<Row>(text, values))).rows;
    });
  }

  onAppend(listener: () => void): () => void {
    this.changes.on('append', listener);
    return () => this.changes.off('append', listener);
  }

  /** Tells the listeners, unless they know of that position. */
  reached(position: number): void {
    if (position <= this.head) return;
    this.head = position;
    this.changes.emit('append');
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.closed.abort();
    const ended = Promise.allSettled([this.pool.end(), this.watcher?.end()]);
    await Promise.race([ended, sleep(POLL_MS, undefined, { ref: false })]);
    this.lose(new Error('this server is stopping'));
  }

  private async run<Row extends object>(statement: pg.QueryConfig, values: Value[]): Promise<Row[]> {
    if (this.outage) throw this.outage;
    let lost = (): void => {};
    // A query that waits for a connection has no socket to break.
    const losing = new Promise<never>((_, reject) => this.changes.once('lost', (lost = () => reject(this.outage))));
    try {
      return (await Promise.race([this.pool.query<Row>(statement, values.map(cleaned)), losing])).rows;
    } catch (error) {
      throw this.outage ?? classified(error);
    } finally {
      this.changes.off('lost', lost);
    }
  }

  private async watch(): Promise<void> {
    const { signal } = this.closed;
    while (!signal.aborted) {
      try {
        await sleep(this.outage ? RECONNECT_MS : POLL_MS, undefined, { signal, ref: false });
        if (this.outage) await this.listen();
        const [row] = await this.urgent<{ head: number | null }>('SELECT max(position) AS head FROM events');
        this.reached(row?.head ?? 0);
      } catch (error) {
        if (!signal.aborted && !this.outage) this.lose(error);
      }
    }
  }

  private async listen(): Promise<void> {
    const watcher = await this.withTimeout(this.connections.connect());
    await this.withTimeout(watcher.query('LISTEN rigyard'));
    watcher.on('notification', ({ payload }) => this.reached(Number(payload) || 0));
    watcher.on('error', (error) => this.watcher === watcher && this.lose(error));
    this.watcher = watcher;
    this.outage = undefined;
    // Readers that failed in the outage try again.
    this.changes.emit('append');
  }

  private async withTimeout<T>(answer: Promise<T>): Promise<T> {
    let answered = false;
    // If it was this process that stood still, the answer has come, and is read before the immediate runs.
    const timer = setTimeout(
      () => setImmediate(() => answered || this.lose(new Error('it does not answer'))),
      this.timeoutMs,
    );
    try {
      return await answer;
    } catch (error) {
      throw this.watcher ? classified(error) : this.lose(error);
    } finally {
      answered = true;
      clearTimeout(timer);
    }
  }

  private lose(cause: unknown): Outage {
    this.outage ??= outageOf(cause);
    this.watcher = undefined;
    this.connections.breakAll();
    this.changes.emit('lost');
    return this.outage;
  }
}
