import { EVERYONE, type Quota } from '../protocol/admin.js';
import { RigyardError } from '../protocol/errors.js';
import type { Author } from '../protocol/principal.js';
import { counted, formatSize } from '../protocol/units.js';
import type { Rig } from './rig.js';

export function quotaNamed(quotas: readonly Quota[], name: string): Quota | undefined {
  return quotas.find((each) => each.name.toLowerCase() === name.toLowerCase());
}

/**
 * Why `count` more rigs of that size may not open, given the workspace's live rigs. A person's quota counts their agents' rigs
 * too, since a member can make any number of agents.
 */
export function quotaRefusal(
  quotas: readonly Quota[],
  live: readonly Rig[],
  by: Author,
  bytes: number,
  count: number,
): RigyardError | undefined {
  const person = by.person ?? by.name;
  const holders: [string, Quota | undefined][] = [[person, quotaNamed(quotas, person) ?? quotaNamed(quotas, EVERYONE)]];
  if (by.kind === 'agent') holders.unshift([by.name, quotaNamed(quotas, by.name)]);
  for (const [name, quota] of holders) {
    const { rigs = null, memory_bytes = null } = quota ?? {};
    const held = live.filter(({ openedBy }) => openedBy.name === name || openedBy.person === name);
    const heldBytes = held.reduce((sum, { spec }) => sum + spec.memory_bytes, 0);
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
