import { existsSync, openSync, readSync, statfsSync, writeFileSync } from 'node:fs';
import { access } from 'node:fs/promises';
import type { Shortage } from '../src/protocol/shortages.js';
import { areProgramsFrozen } from './freezer.js';
import { onHost, ownKernel } from './identity.js';

/** `init.sh` makes these cgroups. The agent lives in the first, and so all that it starts does. */
const USUAL = '/sys/fs/cgroup/rig';
const RESCUE = '/sys/fs/cgroup/rescue';
/** With fewer processes to spare, a command could hardly run. */
const SPARE_PROCESSES = 32;
const SPARE_DISK_BYTES = 1024 ** 2;

const scratch = Buffer.allocUnsafeSlow(16 * 1024);

/** Reads a number of the kernel's, through a file that stays open. It gives 0 where there is no such file. */
function gauge(path: string, label = ''): () => number {
  // An imported disk has cgroups of its own.
  if (!ownKernel || !existsSync(path)) return () => 0;
  const fd = openSync(path, 'r');
  return () => {
    try {
      const text = scratch.toString('latin1', 0, readSync(fd, scratch, 0, scratch.length, 0));
      return Number.parseInt(text.slice(text.indexOf(label) + label.length), 10) || 0;
    } catch {
      return 0; // The rig's user has removed the cgroup, or its controller.
    }
  };
}

const oomKills = gauge('/proc/vmstat', 'oom_kill ');
const refusedForks = gauge(`${USUAL}/pids.events`, 'max ');
const processes = gauge(`${USUAL}/pids.current`);
const maxProcesses = gauge(`${USUAL}/pids.max`);

// Node starts its pool of threads on first use, and aborts if it cannot.
if (ownKernel) void access('/');

function isCrowded(): boolean {
  const max = maxProcesses();
  return max > 0 && processes() > max - SPARE_PROCESSES;
}

/** When the rig's processes are used up, a few more start apart from them, so that a command can still end the others. */
export function withRoomToStart<T>(start: () => T): T {
  // An agent that entered a frozen cgroup could never thaw it.
  if (areProgramsFrozen() || !isCrowded()) return start();
  writeFileSync(`${RESCUE}/cgroup.procs`, '0');
  try {
    return start();
  } finally {
    writeFileSync(`${USUAL}/cgroup.procs`, '0');
  }
}

function isDiskFull(): boolean {
  const { bavail, bsize, files, ffree } = statfsSync('/');
  return bavail * bsize < SPARE_DISK_BYTES || (files > 0 && ffree === 0);
}

/** Called as a command starts. What it gives tells, as that ends, what the rig ran out of meanwhile. */
export function watchShortages(): (failed: boolean) => Shortage[] {
  const before = { kills: oomKills(), forks: refusedForks() };
  return (failed) => {
    const short: Record<Shortage, boolean> = {
      memory: failed && oomKills() > before.kills,
      processes: refusedForks() > before.forks || isCrowded(),
      disk: failed && !onHost && isDiskFull(),
    };
    return (Object.keys(short) as Shortage[]).filter((name) => short[name]);
  };
}
