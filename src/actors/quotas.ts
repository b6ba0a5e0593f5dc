import { EVERYONE, type Quota } from '../protocol/admin.js';
import { RigyardError } from '../protocol/errors.js';
import { counted, formatSize } from '../protocol/units.js';

/** Whose quotas a rig counts against. */
export interface Holding {
  person: string;
  agent: string | null;
  memoryBytes: number;
}

export function quotaNamed(quotas: readonly Quota[], name: string): Quota | undefined {
  return quotas.find((each) => each.name.toLowerCase() === name.toLowerCase());
}

/**
 * Why `count` more rigs of that size may not open, given the workspace's live rigs. A person's quota counts their agents' rigs
 * too, since a member can make any number of agents.
 */
export function quotaRefusal(
  quotas: readonly Quota[],
  live: readonly Holding[],
  { person, agent, memoryBytes: bytes }: Holding,
  count: number,
): RigyardError | undefined {
  const holders: [string, Quota | undefined][] = [[person, quotaNamed(quotas, person) ?? quotaNamed(quotas, EVERYONE)]];
  if (agent !== null) holders.unshift([agent, quotaNamed(quotas, agent)]);
  for (const [name, quota] of holders) {
    const { rigs = null, memory_bytes = null } = quota ?? {};
    const held = live.filter((each) => each.agent === name || each.person === name);
    const heldBytes = held.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0);
    const refusal = (limit: string, taken: string): RigyardError =>
      new RigyardError(
        'over_quota',
        `The quota of ${name} is ${limit}, and ${taken}. Close a rig, or ask an admin to raise it.`,
      );
    if (rigs !== null && held.length + count > rigs)
      return refusal(
        counted(rigs, 'live rig'),
        `they have ${held.length}${count > 1 ? `, so ${count} more do not fit` : ''}`,
      );
    if (memory_bytes !== null && heldBytes + count * bytes > memory_bytes)
      return refusal(
        `${formatSize(memory_bytes)} of memory`,
        `${count > 1 ? 'these rigs' : 'this rig'} would make it ${formatSize(heldBytes + count * bytes)}`,
      );
  }
  return undefined;
}
