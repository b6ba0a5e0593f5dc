import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { listProcesses, signalProcess } from '../../src/adapters/host/process-table.js';
import { Keeper } from '../../src/adapters/machines/keeper.js';
import { scratch } from '../support/folders.js';
import { eventually, freshHome, type Home } from '../support/home.js';

/** What a home keeps when it has no rig. */
const LASTING =
  /^(settings\.toml|server\.(json|lock|log)|secret\.key|host\.id|(clock|host-ports)\.json|events\.db.*|blobs(\/[0-9a-f]+)*)$/;
const EMPTY = /^(snapshots|rescues(\/\.unfinished)?|blobs\/drafts|machines(\/(qemu|jail))?)$/;
const LISTENING = '0A';

/** A process or a descriptor may go while it is read. */
function orNothing(read: () => string) {
  try {
    return read();
  } catch {
    return '';
  }
}

const below = (folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' });

/** A home, and all that its servers have on the host. */
export class WatchedHome {
  readonly home: Home;
  private readonly temporary = scratch();
  private readonly probes = scratch();
  private readonly socketFolders = new Set<string>();
  /** The kernel ignores this limit, and every descendant inherits it: in any session, namespace or environment. */
  private readonly mark = 1_000_000 + process.pid;

  constructor(settings: string) {
    this.home = freshHome(settings, {
      TMPDIR: this.temporary,
      PROBE_FOLDER: this.probes,
      NODE_OPTIONS: `--import=${new URL('heap-probe.mjs', import.meta.url).href}`,
    });
    this.home.prefix = ['prlimit', `--locks=${this.mark}`];
    for (const backend of ['qemu', 'jail']) {
      const parent = join(this.home.folder, 'machines', backend);
      mkdirSync(parent, { recursive: true });
      const watcher = watch(parent, (_change, id) => this.socketFolders.add(new Keeper(parent, id).socketFolder));
      onTestFinished(() => watcher.close());
    }
  }

  get machineCount() {
    return this.socketFolders.size;
  }

  processes() {
    const marked = new RegExp(`^Max file locks +${this.mark} `, 'm');
    return listProcesses().filter(({ pid }) =>
      marked.test(orNothing(() => readFileSync(`/proc/${pid}/limits`, 'utf8'))),
    );
  }

  /** Each with the id of its machine. */
  qemus() {
    return this.processes().flatMap((each) => {
      const machine = /^[^\0]*qemu-system.*machines\/qemu\/([0-9a-f]{32})/s.exec(each.commandLine())?.[1];
      return machine ? [{ pid: each.pid, machine }] : [];
    });
  }

  /** The processes, files and sockets that are not the server's own. */
  leftovers() {
    const { home } = this;
    const worker = home.worker();
    const isOwn = (each) =>
      [home.serverFile()?.pid, worker].includes(each.pid) ||
      (each.parent === worker && each.commandLine().includes('leash.sh'));
    return [
      ...this.processes().flatMap((each) => (isOwn(each) ? [] : [`${each.pid} ${each.commandLine()}`])),
      ...below(home.folder).filter((path) => !LASTING.test(path) && !EMPTY.test(path)),
      ...below(this.temporary).map((path) => join(this.temporary, path)),
      ...[...this.socketFolders].filter(existsSync),
    ];
  }

  /** What a process has open, with each TCP socket as its state and port. */
  descriptors(pid: number) {
    const rows = ['tcp', 'tcp6'].flatMap((name) => readFileSync(`/proc/net/${name}`, 'utf8').split('\n').slice(1, -1));
    const sockets = new Map(
      rows.map((row) => {
        const [, local, , state, , , , , , inode] = row.trim().split(/\s+/);
        const port = Number.parseInt(local.split(':')[1], 16);
        return [`socket:[${inode}]`, state === LISTENING ? `listens on ${port}` : `connection to ${port}`];
      }),
    );
    return readdirSync(`/proc/${pid}/fd`)
      .map((fd) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)))
      .map((target) => sockets.get(target) ?? target.replace(/:\[\d+\]$/, ''))
      .sort();
  }

  /** After a collection of garbage. */
  async memory(pid: number): Promise<NodeJS.MemoryUsage> {
    const file = join(this.probes, String(pid));
    rmSync(file, { force: true });
    signalProcess(pid, 'SIGUSR2');
    await eventually(() => existsSync(file));
    return JSON.parse(readFileSync(file, 'utf8'));
  }
}
