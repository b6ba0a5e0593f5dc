import { type StdioOptions, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { programPath } from '../host/find-program.js';
import { packageFile } from '../host/package-files.js';
import { type HostProcess, leadsNamespace, listProcesses, signalProcess } from '../host/process-table.js';
import { removeTree } from '../host/remove-tree.js';

/** A server that is alive gets to a deadline first. */
const DEADLINE_GRACE_S = 3;
const KILL_AFTER_MS = 5000;
const POLL_MS = 10;
const ID = /^[0-9a-f]{32}$/;

const secondsOf = (deadline: number): string => String(Math.ceil(deadline / 1000) + DEADLINE_GRACE_S);

/** Node has no public way to hand a listening socket to a program that is not Node. */
function descriptorOf(server: Server): number {
  return (server as Server & { _handle: { fd: number } })._handle.fd;
}

/**
 * A jail's first process ignores SIGTERM, and bubblewrap ties it to its jailer's life only once the jail is built. So a
 * jail that is still starting would outlive its group. That is stopped meanwhile, so that it starts none unseen.
 */
function killJails(group: number): void {
  signalProcess(-group, 'SIGSTOP');
  const table = listProcesses();
  const members = new Set(table.flatMap((each) => (each.group === group ? [each.pid] : [])));
  for (const each of table) if (members.has(each.parent) && leadsNamespace(each)) signalProcess(each.pid, 'SIGKILL');
}

/** What one machine has on the host: a folder, sockets, and a group of processes that outlives the server. */
export class Keeper {
  readonly id: string;
  readonly folder: string;
  /** Not in the home: the path of a Unix socket ends near 104 bytes. */
  readonly socketFolder: string;
  /** False for a machine that an earlier server started. */
  launchedHere = false;
  private readonly ahead = new Map<string, Socket>();

  constructor(parent: string, id: string) {
    if (!ID.test(id)) throw new Error(`"${id}" is not the id of a machine.`);
    this.id = id;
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
    return existsSync(parent) ? (await readdir(parent)).filter((name) => ID.test(name)) : [];
  }

  /** The command inherits a listening socket for each name, from descriptor 3 up, and then `fds`. */
  async launch(command: string[], deadline: number, sockets: string[], fds: number[] = []): Promise<void> {
    this.launchedHere = true;
    const listeners = await Promise.all(sockets.map((name) => this.listen(name)));
    try {
      const stdio: StdioOptions = ['ignore', 'ignore', 'ignore', ...listeners.map(descriptorOf), ...fds];
      const options = { cwd: this.folder, env: { PATH: programPath() }, detached: true, stdio };
      const child = spawn(
        'bash',
        [
          packageFile('assets/machine/keeper.sh'),
          this.folder,
          secondsOf(deadline),
          String(stdio.length - 3),
          ...command,
        ],
        options,
      );
      await once(child, 'spawn');
      child.unref();
      while (child.exitCode === null && child.signalCode === null && !(await this.group())) await sleep(1);
    } finally {
      for (const listener of listeners) listener.close();
    }
  }

  extend(deadline: number): Promise<void> {
    return writeFile(join(this.folder, 'deadline'), `${secondsOf(deadline)}\n`);
  }

  /** The next `connect` gives this connection. */
  async connectAhead(name: string): Promise<void> {
    // Whoever takes it finds it closed.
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
    return members.some((member) => member.commandLine().includes(this.folder)) ? members : [];
  }

  async end(): Promise<void> {
    const killAt = performance.now() + KILL_AFTER_MS;
    let [member] = await this.processes();
    if (member && process.platform === 'linux') killJails(member.group);
    for (; member; [member] = await this.processes()) {
      signalProcess(-member.group, performance.now() < killAt ? 'SIGTERM' : 'SIGKILL');
      signalProcess(-member.group, 'SIGCONT');
      await sleep(POLL_MS);
    }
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

  private async group(): Promise<number> {
    return Number(await this.read('pid'));
  }

  private read(name: string): Promise<string> {
    // The machine may never have got far enough to write it.
    return readFile(join(this.folder, name), 'utf8').catch(() => '');
  }

  /** Closing a server removes the name that it was bound to, so the socket gets another. */
  private async listen(name: string): Promise<Server> {
    const path = join(this.socketFolder, name);
    const server = createServer().listen(`${path}.new`);
    await once(server, 'listening');
    await rename(`${path}.new`, path);
    return server;
  }
}
