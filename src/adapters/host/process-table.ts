import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { errnoOf } from '../../protocol/errors.js';

export interface HostProcess {
  pid: number;
  parent: number;
  group: number;
  stopped: boolean;
  commandLine(): string;
}

function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return ''; // It ended meanwhile.
  }
}

function entry(pid: string, [state = 'Z', parent, group]: string[], commandLine: () => string): HostProcess[] {
  if (/^[ZX]/.test(state)) return [];
  return [{ pid: Number(pid), parent: Number(parent), group: Number(group), stopped: /^t/i.test(state), commandLine }];
}

/** Columns without headings. Each has an option of its own, since some `ps` take all that follows `=` for a heading. */
export const psColumns = (...names: string[]): string[] => names.flatMap((name) => ['-o', `${name}=`]);

/** The host's processes, without zombies. */
export function listProcesses(): HostProcess[] {
  if (process.platform !== 'linux') {
    const table = execFileSync('ps', ['-Aww', ...psColumns('pid', 'state', 'ppid', 'pgid', 'args')], {
      encoding: 'utf8',
      maxBuffer: 1 << 26,
    });
    return table.split('\n').flatMap((line) => {
      const [pid = '', ...fields] = line.trim().split(/\s+/);
      return entry(pid, fields, () => line);
    });
  }
  return readdirSync('/proc').flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProc(pid, 'stat') : '';
    return stat ? entry(pid, stat.slice(stat.lastIndexOf(')') + 2).split(' ', 3), () => readProc(pid, 'cmdline')) : [];
  });
}

/** These, and all that descend from them. A jail's processes leave their keeper's group, but stay below it. */
export function withDescendants(tops: readonly HostProcess[], table: readonly HostProcess[]): HostProcess[] {
  const found = new Map(tops.map((each) => [each.pid, each]));
  for (const above of found.keys()) for (const each of table) if (each.parent === above) found.set(each.pid, each);
  return [...found.values()];
}

/** Whether it is process 1 of a namespace of its own. */
export function leadsNamespace({ pid }: HostProcess): boolean {
  return /^NSpid:\t\d.*\t1$/m.test(readProc(String(pid), 'status'));
}

/** A negative id names a group. It is no error if the process has ended. */
export function signalProcess(id: number, signal: NodeJS.Signals): void {
  try {
    process.kill(id, signal);
  } catch (error) {
    // That is macOS's answer for a group that holds only zombies.
    const isEmptyGroup = process.platform === 'darwin' && id < 0 && errnoOf(error) === 'EPERM';
    if (errnoOf(error) !== 'ESRCH' && !isEmptyGroup) throw error;
  }
}
