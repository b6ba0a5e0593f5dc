import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { listProcesses, signalProcess } from '../../src/adapters/host/process-table.js';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { Keeper } from '../../src/adapters/machines/keeper.js';
import { type OpenRequest, type Rig, Rigyard, type TokenRequest } from '../../src/client/index.js';
import { CHECKOUT, makeFolder } from './folders.js';
import { EVERYTHING, IMAGES } from './scope.js';

export const CLI = join(CHECKOUT, 'dist/cli/main.js');
export const ON_JAIL = '[rigs]\nbackend = "jail"\nmemory_budget = "100GB"\n';
export const ON_QEMU = '[rigs]\nmemory_budget = "100GB"\n';

/** A test that wants spare machines asks for them. */
const NO_POOL = '\n[pool]\nsize = 0\n';

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitUntil(check, { timeout: 120_000, interval: 25 });

export async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function outcomeOf(child: ChildProcess) {
  const [bytes, stderr, [status]] = await Promise.all([
    buffer(child.stdout),
    buffer(child.stderr),
    once(child, 'close'),
  ]);
  return { status, bytes, stdout: bytes.toString(), stderr: stderr.toString() };
}

/** A data directory, and the real program run on it. */
export class Home {
  folder: string;
  server: ChildProcess | undefined;
  /** What its servers wrote on stderr. */
  log = '';
  /** For its server and commands. */
  variables: Record<string, string> = {};
  /** A command that execs them, such as in another network namespace. */
  prefix: string[] = [];
  url: string;
  token: string;
  yard: Rigyard;

  create(settings: string) {
    this.folder = makeFolder();
    this.configure(settings);
    return this;
  }

  configure(settings: string) {
    const added = Object.entries({ '[images]': IMAGES, '[pool]': NO_POOL }).filter(
      ([name]) => !settings.includes(name),
    );
    writeFileSync(join(this.folder, 'settings.toml'), settings + added.map(([, table]) => table).join(''));
  }

  get env() {
    const { RIGYARD_URL: _url, RIGYARD_TOKEN: _token, ...inherited } = process.env;
    return { ...inherited, ...this.variables, RIGYARD_HOME: this.folder };
  }

  spawn(args: string[], { env = {}, cwd = this.folder } = {}) {
    const [command, ...rest] = [...this.prefix, process.execPath, CLI, ...args];
    return spawn(command, rest, { cwd, env: { ...this.env, ...env } });
  }

  cli(args: string[], { input = '', ...options }: { input?: string | Buffer; env?: object; cwd?: string } = {}) {
    const child = this.spawn(args, options);
    child.stdin.on('error', () => {}).end(input);
    return outcomeOf(child);
  }

  serverFile() {
    try {
      return JSON.parse(readFileSync(join(this.folder, 'server.json'), 'utf8'));
    } catch {
      return undefined; // No server has written it, or the last has removed it.
    }
  }

  async start(args = ['--port', '0']) {
    const server = (this.server = this.spawn(['serve', ...args]));
    server.stderr.on('data', (bytes) => (this.log += bytes));
    await eventually(() => {
      if (server.exitCode !== null) throw new Error(`The server ended: ${this.log}`);
      return this.serverFile()?.pid === server.pid;
    });
    ({ url: this.url, token: this.token } = this.serverFile());
    this.yard = new Rigyard(this);
    return this;
  }

  /** The pid of the process that does the server's work. */
  worker() {
    const parent = this.serverFile()?.pid;
    return listProcesses().find((each) => each.parent === parent && each.commandLine().startsWith('rigyard worker'))
      ?.pid;
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM') {
    const { server } = this;
    if (!server || server.exitCode !== null || server.signalCode !== null) return server?.exitCode;
    server.kill(signal);
    return (await once(server, 'exit'))[0];
  }

  /** A rig that closes when the test ends. */
  async rig(request: Partial<OpenRequest> = {}, yard = this.yard) {
    const rig = await yard.open({ surface: 'terminal', ...request });
    onTestFinished(() => Promise.allSettled([this.yard.rig(rig.id).close({ discard: true })]));
    return rig;
  }

  async events(rig: Rig, type: string) {
    return (await collect(this.yard.rig(rig.id).history())).filter((event) => event.type === type);
  }

  async principal(request: TokenRequest) {
    const made = await this.yard.createToken(request);
    return { ...made, yard: new Rigyard({ url: this.url, token: made.token }) };
  }

  async http(method: string, path: string, { body, token = this.token, headers = {} }: Record<string, unknown> = {}) {
    const response = await fetch(this.url + path, {
      method,
      headers: { ...(token ? { authorization: `Bearer ${token as string}` } : {}), ...(headers as object) },
      body: body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const type = response.headers.get('content-type') ?? '';
    return { status: response.status, type, text, body: /\bjson/.test(type) ? JSON.parse(text) : undefined };
  }

  async keepers() {
    const keepers: Keeper[] = [];
    for (const backend of ['qemu', 'libvirt', 'jail', 'native', 'android', 'ios']) {
      const parent = join(this.folder, 'machines', backend);
      keepers.push(...(await Keeper.list(parent)).map((id) => new Keeper(parent, id)));
    }
    return keepers;
  }

  snapshots() {
    const folder = join(this.folder, 'snapshots');
    return existsSync(folder) ? readdirSync(folder) : [];
  }

  /** Machines' folders and processes. */
  async leftovers() {
    const processes = listProcesses().map((each) => each.commandLine());
    const folders = (await this.keepers()).map(({ folder }) => folder);
    return [...folders, ...processes.filter((line) => line.includes(join(this.folder, 'machines')))];
  }

  async remove() {
    await this.stop();
    const onDemand = this.serverFile();
    if (onDemand?.on_demand) {
      signalProcess(onDemand.pid, 'SIGTERM');
      await eventually(() => !listProcesses().some(({ pid }) => pid === onDemand.pid));
    }
    for (const keeper of await this.keepers()) await keeper.destroy();
    const logFile = join(this.folder, 'server.log');
    const log = this.log + (existsSync(logFile) ? readFileSync(logFile, 'utf8') : '');
    await removeTree(this.folder);
    if (log.includes('"level":50')) throw new Error(`The server logged a fault of its own:\n${log}`);
  }
}

/** A home for one test, with no server yet. */
export function freshHome(settings = ON_JAIL, variables = {}) {
  const home = Object.assign(new Home(), { variables }).create(settings);
  onTestFinished(() => home.remove());
  return home;
}

/** A running server for all the tests of a suite. */
export function sharedServer(settings = ON_JAIL, variables = {}) {
  const home = Object.assign(new Home(), { variables });
  beforeAll(() => home.create(settings).start());
  afterAll(() => home.remove());
  return home;
}

/** For a suite whose code is the same on every backend. Most other suites run on a jail. */
export const USUAL_BACKENDS = [['qemu', ON_QEMU], ...(EVERYTHING ? [['jail', ON_JAIL]] : [])];
