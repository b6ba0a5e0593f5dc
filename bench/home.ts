import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageFile } from '../src/adapters/host/package-files.js';
import { listProcesses, withDescendants } from '../src/adapters/host/process-table.js';
import { Rigyard } from '../src/client/index.js';
import { findPlaces, type Places } from '../src/home/places.js';
import { readServerFile } from '../src/home/server-file.js';

export const SMALL = '[terminal]\nmemory = "512MB"\n';
export const NO_POOL = '[pool]\nsize = 0\n';

interface Server extends AsyncDisposable {
  yard: Rigyard;
  /** Of its worker. */
  pid: number;
  parentPid: number;
}

export function makeHome(settings = SMALL + NO_POOL): Places & Disposable {
  const home = mkdtempSync(join(tmpdir(), 'rigyard-bench-'));
  writeFileSync(join(home, 'settings.toml'), settings);
  return { ...findPlaces(), home, [Symbol.dispose]: () => rmSync(home, { recursive: true }) };
}

/** Resolves once the server has answered a request. */
export async function serve(places: Places, env: NodeJS.ProcessEnv = {}): Promise<Server> {
  const child: ChildProcess = spawn(process.execPath, [packageFile('dist/cli/main.js'), 'serve', '--port', '0'], {
    env: { ...process.env, ...env, RIGYARD_HOME: places.home },
    stdio: 'ignore',
  });
  for (; child.exitCode === null; await sleep(2)) {
    const file = readServerFile(places);
    if (!file) continue;
    const yard = new Rigyard(file);
    await yard.rigs();
    const stop = async (): Promise<void> => {
      child.kill();
      await once(child, 'exit');
    };
    const pid = listProcesses().find(({ parent }) => parent === file.pid)?.pid ?? Number.NaN;
    return { yard, pid, parentPid: file.pid, [Symbol.asyncDispose]: stop };
  }
  throw new Error('The server did not start.');
}

/** A line of a process's memory map, in megabytes. */
export function memoryOf(pid: number, field: 'Rss' | 'Pss' | 'Private_Dirty'): number {
  const table = readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8');
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(table)?.[1]) / 1024;
}

/** The keepers, jailers and QEMUs of a home's machines, or of one. */
export function machineProcesses({ home }: Places, machineId = ''): number[] {
  const table = listProcesses();
  const isOwn = (line: string): boolean => line.includes(join(home, 'machines')) && line.includes(machineId);
  return withDescendants(
    table.filter((each) => isOwn(each.commandLine())),
    table,
  ).map(({ pid }) => pid);
}

export function totalMemoryOf(pids: readonly number[], field: 'Pss' | 'Private_Dirty'): number {
  return pids.reduce((sum, pid) => sum + memoryOf(pid, field), 0);
}
