import { type ChildProcess, execFileSync, type SpawnOptions, type StdioOptions, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { openSync, readdirSync, readFileSync, statSync, writeSync } from 'node:fs';
import { resolve } from 'node:path';
import { errnoOf } from '../src/protocol/errors.js';
import type { Command } from '../src/protocol/guest-services.js';
import { LinkError } from '../src/protocol/link.js';
import type { Shortage } from '../src/protocol/shortages.js';
import type { Account } from './accounts.js';
import { freezeNewProcess } from './freezer.js';
import { defaults, onHost, ownKernel } from './identity.js';
import { accountFor, envFor } from './session.js';
import { watchShortages, withRoomToStart } from './shortage.js';
import { withIds } from './syscalls.js';

export interface Exit {
  exit_code: number | null;
  signal: string | null;
  ran_out_of?: Shortage[];
}

export interface Started {
  pid: number;
  exited: Promise<Exit>;
}

/** A jail may only raise its score. So the host's kernel ends its commands first, and its agent next. */
const [SHIELDED, EXPOSED] = ownKernel ? ['-1000', '0'] : ['500', '1000'];

function openOomScore(): number | undefined {
  try {
    const fd = openSync('/proc/self/oom_score_adj', 'w');
    writeSync(fd, SHIELDED, 0);
    return fd;
  } catch {
    return undefined; // Some jailers mount /proc read-only.
  }
}
const oomScore = onHost ? undefined : openOomScore();

/** When memory runs out the kernel should end a command, not the agent. Children inherit this, so it is lifted for a spawn. */
function shieldFromOom(on: boolean): void {
  if (oomScore !== undefined) writeSync(oomScore, on ? SHIELDED : EXPOSED, 0);
}

/** By their leaders. `activity.ts` forgets those that have ended. */
export const startedSessions = new Map<number, 'command' | 'driver'>();

export function spawnUnshielded(
  program: string,
  args: readonly string[],
  options: SpawnOptions,
  account?: Account,
): ChildProcess {
  const start = (): ChildProcess => spawn(program, args, options);
  shieldFromOom(false);
  try {
    const child = withRoomToStart(account ? () => withIds(account, start) : start);
    if (child.pid === undefined) return child;
    startedSessions.set(child.pid, 'driver');
    freezeNewProcess(child.pid);
    return child;
  } finally {
    shieldFromOom(true);
  }
}

const SWEEP_MS = 1000;
let sweeping: NodeJS.Timeout | undefined;
let started = false;
const starts = new EventEmitter();
/** On the host no machine's end takes a command's processes with it, so its session is remembered. */
const sessions = new Set<number>();

/** Whether a process that is not the agent's own may be running. */
export const hasStartedProcesses = (): boolean => started;

export function noteProcesses(): void {
  started = true;
  starts.emit('start');
}

export async function untilProcessStarts(signal: AbortSignal): Promise<void> {
  if (!started) await once(starts, 'start', { signal });
}

/** Those that warmed a template have ended, and left nothing that listens. */
export function forgetProcesses(): void {
  started = false;
}

/** Every process descends from the first, whose only child in a quiet guest is the agent. */
export function forgetEndedProcesses(): void {
  const childrenOf = (pid: number): string => readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').trim();
  try {
    // In this order, since a child that ends leaves its own to the first process.
    if (childrenOf(process.pid) === '' && childrenOf(1) === String(process.pid)) started = false;
  } catch {
    // Not every kernel lists them.
  }
}

export function guestPath(path: string, user?: string): string {
  const home = (): string => envFor(accountFor(user)).HOME ?? '/root';
  return resolve(defaults.workdir, path.replace(/^~(?=\/|$)/, home));
}

/** Starts a command in a session of its own. */
export async function startProcess(
  { argv: [program = '', ...args], cwd, env, user }: Command,
  stdio: StdioOptions,
): Promise<Started> {
  const account = accountFor(user);
  const folder = guestPath(cwd ?? '.', user);
  const exists = statSync(folder, { throwIfNoEntry: false })?.isDirectory();
  if (!exists && cwd !== undefined) throw new LinkError('ECWD', folder);
  const options = { cwd: exists ? folder : '/', env: { ...envFor(account), ...env }, stdio, detached: true };
  const child = spawnUnshielded(program, args, options, account);
  if (child.pid === undefined) {
    const [error] = await once(child, 'error');
    // An image without bash still runs command lines.
    if (program !== 'bash' || args[0] !== '-c' || errnoOf(error) !== 'ENOENT') throw error;
    return startProcess({ argv: ['/bin/sh', ...args], cwd, env, user }, stdio);
  }
  noteProcesses();
  startedSessions.set(child.pid, 'command');
  if (onHost) remember(child.pid);
  const shortages = watchShortages();
  const exited = new Promise<Exit>((settle) =>
    child.once('exit', (exit_code, signal) => {
      const short = shortages(exit_code !== 0);
      settle({ exit_code, signal, ...(short.length > 0 && { ran_out_of: short }) });
    }),
  );
  return { pid: child.pid, exited };
}

interface ProcessEntry {
  pid: number;
  parent: number;
  session: number;
}

function listProcesses(): ProcessEntry[] {
  if (process.platform !== 'linux') {
    // macOS does not list sessions. A command's process group has the same number.
    const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,pgid='], { encoding: 'utf8' });
    return [...table.matchAll(/(\d+) +(\d+) +(\d+)/g)].map(([, pid, parent, group]) => ({
      pid: Number(pid),
      parent: Number(parent),
      session: Number(group),
    }));
  }
  return readdirSync('/proc').flatMap((name) => {
    try {
      if (!/^\d+$/.test(name)) return [];
      const stat = readFileSync(`/proc/${name}/stat`, 'latin1');
      const [, parent, , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      return [{ pid: Number(name), parent: Number(parent), session: Number(session) }];
    } catch {
      return []; // It ended meanwhile.
    }
  });
}

function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It ended meanwhile.
  }
}

/** Signals a command's session and all that descends from it. They are stopped first, so that none forks out of reach. */
export function signalTree(leader: number, signal: NodeJS.Signals): void {
  const tree = new Set<number>();
  signalProcess(-leader, 'SIGSTOP');
  for (let known = -1; known < tree.size; ) {
    known = tree.size;
    for (const { pid, parent, session } of listProcesses()) {
      if (tree.has(pid) || (session !== leader && !tree.has(parent))) continue;
      signalProcess(pid, 'SIGSTOP');
      tree.add(pid);
    }
  }
  for (const pid of tree) signalProcess(pid, signal);
  for (const pid of tree) signalProcess(pid, 'SIGCONT');
}

/** The number of a session that has ended can come to be another program's, so it is forgotten soon. */
function remember(leader: number): void {
  sessions.add(leader);
  sweeping ??= setInterval(() => {
    const alive = new Set(sessions.size > 0 ? listProcesses().map(({ session }) => session) : []);
    for (const session of sessions) if (!alive.has(session)) sessions.delete(session);
  }, SWEEP_MS);
}

export function endCommands(): void {
  for (const leader of sessions) signalTree(leader, 'SIGKILL');
}
