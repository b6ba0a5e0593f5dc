import { readFile } from 'node:fs/promises';
import type { Usage } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { psColumns } from './process-table.js';

/** Linux gives times in these, whatever its own tick. */
const TICK_MS = 10;

async function ofLinuxProcess(pid: number): Promise<Usage> {
  // It may have ended meanwhile. Of another user's process, only `stat` and `status` can be read.
  const read = (file: string): Promise<string> => readFile(`/proc/${pid}/${file}`, 'utf8').catch(() => '');
  const [stat, memory] = await Promise.all([read('stat'), read('smaps_rollup')]);
  const kilobytes = /^Pss:\s+(\d+)/m.exec(memory) ?? /^VmRSS:\s+(\d+)/m.exec(await read('status'));
  // Its own time and that of the children that it has waited for, in user space and in the kernel.
  const ticks = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 15);
  return {
    cpuMs: ticks.reduce((sum, each) => sum + Number(each) * TICK_MS, 0),
    memoryBytes: Number(kilobytes?.[1] ?? 0) * 1024,
  };
}

async function fromPs(pids: readonly number[]): Promise<Usage[]> {
  // It exits with 1 if they have all ended meanwhile.
  const table = await runProgram('ps', [...psColumns('rss', 'time'), '-p', pids.join(',')], { allow: [1] });
  return [...table.matchAll(/(\d+)\s+([\d:.]+)/g)].map(([, kilobytes, time = '']) => ({
    cpuMs: time.split(':').reduce((seconds, part) => seconds * 60 + Number(part), 0) * 1000,
    memoryBytes: Number(kilobytes) * 1024,
  }));
}

export async function usageOf(pids: readonly number[]): Promise<Usage> {
  const each = await (process.platform === 'linux' ? Promise.all(pids.map(ofLinuxProcess)) : fromPs(pids));
  const sum = (field: keyof Usage): number => each.reduce((total, usage) => total + usage[field], 0);
  return { cpuMs: sum('cpuMs'), memoryBytes: sum('memoryBytes') };
}
