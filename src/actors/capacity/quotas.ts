import { EVERYONE, type Quota } from '../../protocol/admin.js';
import { RigyardError } from '../../protocol/errors.js';
import { describeAuthor } from '../../protocol/principal.js';
import { counted, formatSize } from '../../protocol/units.js';

/** Whose quotas a rig counts against. */
export interface QuotaUse {
  person: string;
  agent: string | null;
  memoryBytes: number;
}

export function quotaNamed(quotas: readonly Quota[], name: string): Quota | undefined {
  return quotas.find((each) => each.name.toLowerCase() === name.toLowerCase());
}

/** The quota of that person's agent, or else the quota for every agent of that name. */
export function agentQuota(quotas: readonly Quota[], name: string, person: string): Quota | undefined {
  return quotaNamed(quotas, describeAuthor({ name, kind: 'agent', person })) ?? quotaNamed(quotas, name);
}

/**
 * Why `count` more rigs of that size may not open, given the workspace's live rigs. A person's quota counts their agents' rigs
 * too, since a member can make any number of agents.
 */
export function quotaRefusal(
  quotas: readonly Quota[],
  live: readonly QuotaUse[],
  { person, agent, memoryBytes: bytes }: QuotaUse,
  count: number,
): RigyardError | undefined {
  const own = live.filter((each) => each.person === person);
  const holders = [{ name: person, quota: quotaNamed(quotas, person) ?? quotaNamed(quotas, EVERYONE), held: own }];
  if (agent !== null) {
    const held = own.filter((each) => each.agent === agent);
    holders.unshift({ name: agent, quota: agentQuota(quotas, agent, person), held });
  }
  for (const { name, quota, held } of holders) {
    const { rigs = null, memory_bytes = null } = quota ?? {};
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
