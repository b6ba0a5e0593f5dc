import { type ChildProcess, type SpawnOptions, type StdioOptions, spawn } from 'node:child_process';
import { packageFile } from './package-files.js';
import { signalProcess } from './process-table.js';

const GRACE_MS = 2000;

type Stdio = Exclude<StdioOptions, string>;

/** Starts a process whose whole group is killed when it exits, and when this one dies. `ipc` gives it a channel. */
export function spawnGroup(
  argv: readonly string[],
  stdio: Stdio,
  options: SpawnOptions & { ipc?: boolean } = {},
): ChildProcess {
  const child = spawn('/bin/sh', [packageFile('assets/machine/leash.sh'), ...argv], {
    ...options,
    detached: true,
    stdio: [...stdio, 'pipe', ...(options.ipc ? ['ipc' as const] : [])],
  });
  // The script kills the group when this pipe closes. If the group ends first, the pipe breaks.
  const lifeline = child.stdio[3]?.on('error', () => {});
  return child.once('exit', () => lifeline?.destroy());
}

/** Sends SIGTERM to the group, and SIGKILL after a short grace. */
export function endGroup(child: ChildProcess): void {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
  signalProcess(-child.pid, 'SIGTERM');
  setTimeout(() => child.stdio[3]?.destroy(), GRACE_MS).unref();
}
