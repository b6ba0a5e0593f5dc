import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { MAX_COPIED_PROGRAMS } from '../src/protocol/guest-services.js';

const ROOT = '/sys/fs/cgroup';

interface Freeze {
  /** The cgroup that the agent has left, so that it can go on running. */
  home: string;
  cgroups: string[];
  /** The processes that the root cgroup had before, which are the kernel's. */
  inRoot: Set<string>;
  programs: string[];
  waiting: (() => void)[];
}

let current: Freeze | undefined;

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch {
    return ''; // The process or the cgroup has ended meanwhile.
  }
}

function move(pid: number | string, cgroup: string): void {
  try {
    writeFileSync(`${cgroup}/cgroup.procs`, String(pid));
  } catch {
    // It has ended meanwhile.
  }
}

const cgroupsIn = (cgroup: string): string[] =>
  readdirSync(cgroup, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? [`${cgroup}/${entry.name}`] : [],
  );

const pidsIn = (cgroup: string): string[] => read(`${cgroup}/cgroup.procs`).split('\n').filter(Boolean);

const pidsUnder = (cgroup: string): string[] => [...pidsIn(cgroup), ...cgroupsIn(cgroup).flatMap(pidsUnder)];

/**
 * Stops every program but the agent, for a snapshot. They are then still stopped in each copy, until its kernel is reseeded.
 * Unlike SIGSTOP, the cgroup freezer is hidden from shells and debuggers. There is no need to wait for it: a process that
 * is in a system call stops before it returns.
 */
export function freezePrograms(): void {
  const own = /^0::(.*)/m.exec(read('/proc/self/cgroup'))?.[1];
  // An imported disk may have only the first version of cgroups.
  if (current || own === undefined || !existsSync(`${ROOT}/cgroup.controllers`)) return;
  const all = cgroupsIn(ROOT);
  const cgroups = all.filter((cgroup) => read(`${cgroup}/cgroup.freeze`) === '0');
  current = { home: ROOT + own, cgroups, inRoot: new Set(pidsIn(ROOT)), programs: [], waiting: [] };
  writeFileSync(`${ROOT}/cgroup.procs`, '0');
  for (const cgroup of cgroups) writeFileSync(`${cgroup}/cgroup.freeze`, '1');
  const pids = all.flatMap(pidsUnder).filter((pid) => Number(pid) !== process.ppid);
  const names = new Set(pids.map((pid) => read(`/proc/${pid}/comm`)).filter(Boolean));
  current.programs = [...names].slice(-MAX_COPIED_PROGRAMS).sort();
}

/** Gives the names of the programs that were frozen, or undefined if there was no freeze. */
export function thawPrograms(): string[] | undefined {
  if (!current) return undefined;
  const { home, cgroups, inRoot, programs, waiting } = current;
  current = undefined;
  for (const cgroup of cgroups) if (existsSync(cgroup)) writeFileSync(`${cgroup}/cgroup.freeze`, '0');
  // These are the agent, and what it has started meanwhile. A kernel thread has no command line.
  for (const pid of pidsIn(ROOT)) if (!inRoot.has(pid) && read(`/proc/${pid}/cmdline`) !== '') move(pid, home);
  for (const resume of waiting) resume();
  return programs;
}

export const areProgramsFrozen = (): boolean => current !== undefined;

export function untilThawed(): Promise<void> {
  return new Promise((resolve) => (current ? current.waiting.push(resolve) : resolve()));
}

/** For a program that a driver starts during a freeze. */
export function freezeNewProcess(pid: number): void {
  if (current) move(pid, current.home);
}
