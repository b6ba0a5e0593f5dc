import { type ChildProcess, type SpawnOptions, type StdioOptions, spawn } from 'node:child_process';
import { packageFile } from './package-files.js';
import { signalProcess } from './process-table.js';

const GRACE_MS = 2000;

type Stdio = Exclude<StdioOptions, string>;

/** Starts a process whose whole group is killed when it exits, and when this one dies. `ipc` gives it a channel. */
export function spawnLeashed(
  argv: readonly string[],
  stdio: Stdio,
  options: SpawnOptions & { ipc?: boolean } = {},
): ChildProcess {
  const child = spawn('/bin/sh', [packageFile('assets/machine/leash.sh'), ...argv], {
    ...options,
    detached: true,
    stdio: [...stdio, 'pipe', ...(options.ipc ? ['ipc' as const] : [])],
  });
  // The group's end breaks it.
  const leash = child.stdio[3]?.on('error', () => {});
  return child.once('exit', () => leash?.destroy());
}

/** Asks its group to end, and soon makes it. */
export function endLeashed(child: ChildProcess): void {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  signalProcess(-child.pid, 'SIGTERM');
  setTimeout(() => child.stdio[3]?.destroy(), GRACE_MS).unref();
}
