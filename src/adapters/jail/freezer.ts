import { existsSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type HostProcess, listProcesses, signalProcess, withDescendants } from '../host/process-table.js';
import type { Keeper } from '../machines/keeper.js';

/** Lists the processes that their user had stopped before the freeze, and which so stay stopped after it. */
const STOPPED = 'stopped.json';

/** The processes in the jail, parents first. The jailer gives them a session of their own, apart from the keeper's. */
function jailedProcesses(keepers: readonly HostProcess[]): HostProcess[] {
  return withDescendants(keepers, listProcesses()).filter(({ group }) => group !== keepers[0]?.group);
}

/** Parents stop first and go on last, so that no shell sees its job stop. */
export async function freezeJail(keeper: Keeper): Promise<void> {
  const keepers = await keeper.processes();
  const stopped = jailedProcesses(keepers).flatMap((each) => (each.stopped ? [each.pid] : []));
  await writeFile(join(keeper.folder, STOPPED), JSON.stringify(stopped));
  const signalled = new Set<number>();
  for (let known = -1; known < signalled.size; ) {
    known = signalled.size;
    for (const { pid } of jailedProcesses(keepers)) {
      if (!signalled.has(pid)) signalProcess(pid, 'SIGSTOP');
      signalled.add(pid);
    }
  }
}

export async function thawJail(keeper: Keeper): Promise<void> {
  const path = join(keeper.folder, STOPPED);
  if (!existsSync(path)) return;
  const stopped: number[] = JSON.parse((await readFile(path, 'utf8')) || '[]');
  for (const { pid } of jailedProcesses(await keeper.processes()).reverse())
    if (!stopped.includes(pid)) signalProcess(pid, 'SIGCONT');
  await rm(path);
}
