import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, open, readFile, rename, writeFile } from 'node:fs/promises';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import * as Effect from 'effect/Effect';
import * as Schedule from 'effect/Schedule';
import type { Scope } from 'effect/Scope';
import { listFolder } from '../host/files.js';
import { programPath } from '../host/find-program.js';
import { packageFile } from '../host/package-files.js';
import { type HostProcess, leadsNamespace, listProcesses, signalProcess } from '../host/process-table.js';
import { removeTree } from '../../plugin/remove-tree.js';
import { runTask, step, type Task } from './task.js';

/** The keeper waits this long past a deadline, so that a running server ends the machine first. */
const DEADLINE_GRACE_S = 3;
const KILL_AFTER_MS = 5000;
const POLL_MS = 10;
const ID = /^[0-9a-f]{32}$/;

const secondsOf = (deadline: number): string => String(Math.ceil(deadline / 1000) + DEADLINE_GRACE_S);

/** Node has no public way to hand a listening socket to a program that is not Node. */
function descriptorOf(server: Server): number {
  return (server as Server & { _handle: { fd: number } })._handle.fd;
}

/** A Unix socket that listens until the scope ends. */
export function listenOn(path: string): Effect.Effect<Server, unknown, Scope> {
  const listening = step(async () => {
    const server = createServer().listen(path);
    await once(server, 'listening');
    return server;
  });
  return Effect.acquireRelease(listening, (server) => Effect.sync(() => server.close()));
}

/**
 * A jail's first process ignores SIGTERM, and bubblewrap ties it to its jailer's life only once the jail is built. So a
 * jail that is still starting would outlive its group. The group is stopped first, so that it starts no jail meanwhile.
 */
function killJails(group: number): void {
  signalProcess(-group, 'SIGSTOP');
  const table = listProcesses();
  const members = new Set(table.flatMap((each) => (each.group === group ? [each.pid] : [])));
  for (const each of table) if (members.has(each.parent) && leadsNamespace(each)) signalProcess(each.pid, 'SIGKILL');
}

/** What one machine has on the host: a folder, sockets, and a group of processes that outlives the server. */
export class Keeper {
  readonly folder: string;
  /** Not in the home: the path of a Unix socket ends near 104 bytes. */
  readonly socketFolder: string;
  /** False for a machine that an earlier server started. */
  launchedHere = false;
  private readonly ahead = new Map<string, Socket>();

  constructor(
    parent: string,
    readonly id: string,
  ) {
    if (!ID.test(id)) throw new Error(`"${id}" is not the id of a machine.`);
    this.folder = join(parent, id);
    this.socketFolder = `/tmp/rigyard-${id}`;
  }

  static async create(parent: string): Promise<Keeper> {
    const keeper = new Keeper(parent, randomBytes(16).toString('hex'));
    await mkdir(keeper.folder, { recursive: true, mode: 0o700 });
    await mkdir(keeper.socketFolder, { mode: 0o700 });
    return keeper;
  }

  static async list(parent: string): Promise<string[]> {
    return (await listFolder(parent)).filter((name) => ID.test(name));
  }

  /**
   * The command inherits a listening socket for each name, from descriptor 3 up, and then the seccomp filter as a file.
   * This is never interrupted: until the keeper has written its process id, nothing could end it.
   */
  launch(command: string[], deadline: number, sockets: string[], seccompFilter?: Buffer): Task {
    const descriptors = sockets.map((name) => this.listen(name));
    if (seccompFilter) descriptors.push(this.openFilter(seccompFilter));
    return Effect.gen(this, function* () {
      this.launchedHere = true;
      const inherited = yield* Effect.all(descriptors, { concurrency: 'unbounded' });
      const script = [packageFile('assets/machine/keeper.sh'), this.folder, secondsOf(deadline)];
      const child = spawn('bash', [...script, String(inherited.length), ...command], {
        cwd: this.folder,
        env: { PATH: programPath() },
        detached: true,
        stdio: ['ignore', 'ignore', 'ignore', ...inherited],
      });
      // It reports a failure at the next tick, which a step could miss.
      const spawned = once(child, 'spawn');
      yield* step(() => spawned);
      child.unref();
      const isStarting = step(
        async () => child.exitCode === null && child.signalCode === null && !(await this.group()),
      );
      yield* Effect.repeat(isStarting, { schedule: Schedule.spaced(1), while: (starting) => starting });
    }).pipe(Effect.scoped, Effect.uninterruptible);
  }

  extend(deadline: number): Promise<void> {
    return writeFile(join(this.folder, 'deadline'), `${secondsOf(deadline)}\n`);
  }

  /** The next `connect` gives this connection. */
  async connectAhead(name: string): Promise<void> {
    // After an error, whoever takes the socket finds it closed.
    this.ahead.set(
      name,
      (await this.connect(name)).on('error', () => {}),
    );
  }

  async connect(name: string): Promise<Socket> {
    const waiting = this.ahead.get(name);
    if (this.ahead.delete(name) && waiting) return waiting;
    const socket = connect(join(this.socketFolder, name));
    await once(socket, 'connect');
    return socket;
  }

  /** The keeper's process group. Empty if it has ended, even if its number now belongs to someone else. */
  async processes(table?: readonly HostProcess[]): Promise<HostProcess[]> {
    const id = await this.group();
    const members = id ? (table ?? listProcesses()).filter(({ group }) => group === id) : [];
    // Not by its folder, since the `ps` of macOS may escape a path's letters.
    return members.some((member) => member.commandLine().includes(this.id)) ? members : [];
  }

  async end(): Promise<void> {
    const [member] = await this.processes();
    if (!member) return;
    if (process.platform === 'linux') killJails(member.group);
    await runTask(
      this.signalUntilGone(member.group, 'SIGTERM').pipe(
        Effect.timeout(KILL_AFTER_MS),
        Effect.orElse(() => this.signalUntilGone(member.group, 'SIGKILL')),
      ),
    );
  }

  /** Ends the machine, removes all that it had, and gives the tail of its console. */
  async destroy(): Promise<string> {
    await this.end();
    const tail = stripVTControlCharacters(await this.read('console'))
      .replaceAll('\r', '')
      .trim();
    await removeTree(this.socketFolder);
    await removeTree(this.folder);
    return tail;
  }

  private signalUntilGone(group: number, signal: NodeJS.Signals): Task<unknown> {
    const send = Effect.sync(() => {
      signalProcess(-group, signal);
      signalProcess(-group, 'SIGCONT');
    });
    const survivors = step(() => this.processes()).pipe(Effect.delay(POLL_MS));
    return Effect.repeat(Effect.andThen(send, survivors), { while: ({ length }) => length > 0 });
  }

  private async group(): Promise<number> {
    return Number(await this.read('pid'));
  }

  private read(name: string): Promise<string> {
    // The machine may never have got far enough to write it.
    return readFile(join(this.folder, name), 'utf8').catch(() => '');
  }

  /** Gives the socket's descriptor. Closing a server removes the name that it was bound to, so the socket gets another. */
  private listen(name: string): Effect.Effect<number, unknown, Scope> {
    const path = join(this.socketFolder, name);
    return Effect.gen(function* () {
      const server = yield* listenOn(`${path}.new`);
      yield* step(() => rename(`${path}.new`, path));
      return descriptorOf(server);
    });
  }

  private openFilter(program: Buffer): Effect.Effect<number, unknown, Scope> {
    const path = join(this.folder, 'filter');
    const opened = step(() => writeFile(path, program).then(() => open(path)));
    return Effect.acquireRelease(opened, (file) => Effect.promise(() => file.close())).pipe(Effect.map(({ fd }) => fd));
  }
}
