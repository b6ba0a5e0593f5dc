import type { Usage } from '../../actors/host/machine.js';
import { type HostProcess, listProcesses, withDescendants } from '../host/process-table.js';
import { usageOf } from '../host/process-usage.js';
import { Keeper } from './keeper.js';

/** Of each machine's keeper, its processes `apart` from that, and all below them. One that has ended is left out. */
export async function usageUnder(
  folder: string,
  ids: readonly string[],
  apart?: (keeper: Keeper, table: readonly HostProcess[]) => HostProcess[],
): Promise<Map<string, Usage>> {
  const table = listProcesses();
  const found = new Map<string, Usage>();
  for (const id of ids) {
    const keeper = new Keeper(folder, id);
    const own = [...(await keeper.processes(table)), ...(apart?.(keeper, table) ?? [])];
    if (own.length > 0) found.set(id, await usageOf(withDescendants(own, table).map(({ pid }) => pid)));
  }
  return found;
}
