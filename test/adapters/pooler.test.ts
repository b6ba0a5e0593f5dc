import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { postgresStorage } from '../../src/adapters/postgres/storage.js';
import { at, event } from '../support/event-store-suite.js';
import { scratch } from '../support/folders.js';
import { freePort } from '../support/outside.js';
import { AS_USER, Postgres } from '../support/postgres.js';

const postgres = new Postgres();
beforeAll(() => postgres.create());
afterAll(() => postgres.remove());

/** The address of a new database, through a real PgBouncer. */
async function pooled(settings) {
  const [url, port] = [new URL(await postgres.database()), await freePort()];
  const folder = scratch({
    users: '"postgres" ""\n',
    'pool.ini': `[databases]\n* = host=127.0.0.1 port=${url.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\n${settings}\n`,
  });
  chmodSync(folder, 0o755);
  const [command, ...args] = [...AS_USER, '/usr/sbin/pgbouncer', 'pool.ini'];
  const pooler = spawn(command, args, { cwd: folder });
  onTestFinished(() => pooler.kill('SIGKILL') && once(pooler, 'close'));
  let log = '';
  pooler.stderr.on('data', (bytes) => (log += bytes));
  await expect.poll(() => log).toContain('process up');
  return Object.assign(url, { port }).href;
}

const open = (url) => postgresStorage(url, { host: 'a', secretKey: randomBytes(32), leaseMs: 10_000 });

test('behind a pooler in session mode, events are stored and read', async () => {
  const storage = await open(await pooled('pool_mode = session'));
  const written = await storage.store.append('a', at(0), [event('X')]);
  expect(await storage.store.readAll(null, 10)).toEqual(written);
  await storage.close();
});

test.each([0, 1])(
  'a pooler in transaction mode is refused, and its sessions stay as they were (%i)',
  async (inTurn) => {
    const url = await pooled(`pool_mode = transaction\nserver_round_robin = ${inTurn}`);
    const others = new pg.Pool({ connectionString: url });
    await Promise.all([1, 2].map(() => others.query('SELECT pg_sleep(0.05)')));
    await expect(open(url)).rejects.toThrow("the pooler's session mode");
    expect((await others.query('SHOW search_path')).rows).toEqual([{ search_path: '"$user", public' }]);
    await others.end();
  },
);
