import { readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import pg from 'pg';
import { Outage } from '../../events/store/store.js';
import { messageOf, RigyardError } from '../../protocol/errors.js';
import { packageFile } from '../host/package-files.js';
import { withSslMode } from './ssl-mode.js';

const CONNECT_MS = 10_000;
/** A little more than the statement timeout, after which the database would have said so. */
const QUERY_MS = 35_000;
/** A broken connection, a shutdown, a standby, a want of disk, memory or connections, and a statement or transaction that timed out. */
const PASSING = /^(08|57P0|25006|25P0[34]|53|55P03|57014)/;

export const sqlFile = (name: string): string => readFileSync(packageFile(`assets/postgres/${name}.sql`), 'utf8');

export function outageOf(cause: unknown): Outage {
  const why = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause).replace(/\.$/, '');
  return new Outage(
    `The database cannot be reached (${why}). Until it is back, the server refuses whatever it would have to record.`,
  );
}

/** An error that the database gives for a statement is a fault. Any other says that it cannot be used just now. */
export function classified(error: unknown): unknown {
  if (error instanceof Outage) return error;
  return error instanceof pg.DatabaseError && !PASSING.test(error.code ?? '') ? error : outageOf(error);
}

/** PostgreSQL's text cannot hold a NUL. No name of ours has one, so such a name finds nothing. */
export const storable = (text: string): string => text.replaceAll('\0', '\uFFFD');

/** Makes connections, and can break them all, since one to a database that is cut off would otherwise hang for minutes. */
export class Connections {
  readonly config: pg.ClientConfig;
  private readonly sockets = new Set<Socket>();

  constructor(url: string) {
    const types = new pg.TypeOverrides();
    types.setTypeParser(pg.types.builtins.INT8, Number);
    this.config = {
      connectionString: withSslMode(url),
      fallback_application_name: 'rigyard',
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
      keepAlive: true,
      types,
      stream: () => {
        const socket: Socket = new Socket().once('close', () => this.sockets.delete(socket));
        this.sockets.add(socket);
        return socket;
      },
    };
  }

  /** Whoever uses it learns of a break from the next query. */
  async connect(): Promise<pg.Client> {
    const client = new pg.Client(this.config).on('error', () => {});
    await client.connect();
    await client.query(sqlFile('session'));
    return client;
  }

  /**
   * A pooler in transaction mode would apply this server's session settings to other programs' statements, and not to its
   * own. There, a client's statements go to whichever connection is free.
   */
  async requireOwnSessions(): Promise<void> {
    const [first, second] = [new pg.Client(this.config), new pg.Client(this.config)];
    const seen: unknown[] = [];
    for (const client of [first, second]) await client.on('error', () => {}).connect();
    for (const client of [first, second, second, first])
      seen.push((await client.query('SELECT pg_backend_pid() AS pid')).rows[0]?.pid);
    await Promise.all([first.end(), second.end()]);
    if (seen[0] === seen[3] && seen[1] === seen[2] && seen[0] !== seen[1]) return;
    throw new RigyardError(
      'unavailable',
      "[store] url leads to a pooler that shares connections between its clients. Use the database's direct address, or the pooler's session mode.",
    );
  }

  breakAll(): void {
    for (const socket of this.sockets) socket.destroy();
  }
}
