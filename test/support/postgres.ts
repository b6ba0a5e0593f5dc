import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chmodSync, chownSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { freePort } from '../../src/surfaces/shared/phone/free-port.js';
import { makeFolder } from './folders.js';

/** Debian keeps the server's programs off the PATH. The variable names the folder of another version's. */
function programOf(name: string) {
  if (process.env.RIGYARD_TEST_POSTGRES) return join(process.env.RIGYARD_TEST_POSTGRES, name);
  const root = '/usr/lib/postgresql';
  const versions = existsSync(root) ? readdirSync(root).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(root, version, 'bin', name)).find(existsSync) ?? name;
}

/** It refuses to run as root. */
export const AS_USER = process.getuid?.() === 0 ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : [];

interface Options extends Partial<Pick<Postgres, 'host' | 'port' | 'prefix'>> {
  durable?: boolean;
  tls?: { key: string; cert: string };
}

/** A PostgreSQL server of the test's own. `prefix` is a command that execs the rest, in another network namespace. */
export class Postgres {
  private readonly folder = makeFolder();
  private databases = 0;
  private server?: ChildProcess;
  private ended?: Promise<unknown>;
  host = '127.0.0.1';
  port = 0;
  prefix: string[] = [];

  /** Unless it is `durable`, a commit outlasts a crash of the server, but not one of the machine. */
  async create({ durable = false, tls, ...where }: Options = {}) {
    Object.assign(this, where);
    chmodSync(this.folder, 0o777);
    const [command, ...args] = [
      ...AS_USER,
      programOf('initdb'),
      '-N',
      '-Upostgres',
      '-Atrust',
      '-EUTF8',
      '--locale=C',
      'data',
    ];
    await promisify(execFile)(command, args, { cwd: this.folder });
    appendFileSync(join(this.folder, 'data/pg_hba.conf'), 'host all all all trust\n');
    appendFileSync(join(this.folder, 'data/postgresql.conf'), `fsync = ${durable}\nshared_buffers = 32MB\n`);
    if (tls) {
      // It refuses a key that others can read.
      const key = join(this.folder, 'data/server.key');
      writeFileSync(key, tls.key, { mode: 0o600 });
      if (AS_USER.length > 0) chownSync(key, 65534, 65534);
      writeFileSync(join(this.folder, 'data/server.crt'), tls.cert);
      appendFileSync(join(this.folder, 'data/postgresql.conf'), 'ssl = on\n');
    }
    while (!this.port) this.port = (await freePort(10_000 + Math.floor(Math.random() * 20_000))) ?? 0;
    return this.start();
  }

  async start() {
    const options = ['-D', 'data', '-k', this.folder, '-h', this.host, '-p', String(this.port)];
    const [command = '', ...args] = [...this.prefix, ...AS_USER, programOf('postgres'), ...options];
    const server = (this.server = spawn(command, args, { cwd: this.folder, env: { ...process.env, LC_ALL: 'C' } }));
    this.ended = once(server, 'close');
    let log = '';
    server.stderr.on('data', (bytes) => (log += bytes));
    while (!log.includes('ready to accept connections')) {
      if (server.exitCode !== null) throw new Error(`PostgreSQL ended: ${log}`);
      await sleep(10);
    }
    return this;
  }

  /** With no checkpoint, so its next start recovers as from a crash. */
  async crash() {
    this.server?.kill('SIGQUIT');
    await this.ended;
  }

  async remove() {
    await this.crash();
    await removeTree(this.folder);
  }

  /** Gives the address of a new, empty one. */
  async database(options = '') {
    const name = `db${++this.databases}`;
    await this.query(`postgres://-/postgres`, `CREATE DATABASE ${name} ${options}`);
    return `postgres://postgres@${this.host}:${this.port}/${name}`;
  }

  /** Through its Unix socket, which no cut link touches. */
  async connect(url: string) {
    const database = new URL(url).pathname.slice(1);
    const client = new pg.Client({
      host: this.folder,
      port: this.port,
      user: 'postgres',
      database,
      options: '-c search_path=rigyard',
    });
    await client.on('error', () => {}).connect();
    return client;
  }

  async query(url: string, text: string, ...values: unknown[]) {
    const client = await this.connect(url);
    return (await client.query(text, values).finally(() => client.end())).rows;
  }
}
