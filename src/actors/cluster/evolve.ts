import type { WorkspaceFact } from '../../events/facts.js';

export interface ClusterState {
  /** The ids of the hosts that take no new conversations. Only the default workspace has any. */
  drained: string[];
}

export const NO_DRAINED_HOSTS: ClusterState = { drained: [] };

export function evolveCluster({ drained }: ClusterState, event: WorkspaceFact): ClusterState | undefined {
  if (event.type !== 'HostDrained' && event.type !== 'HostResumed') return undefined;
  const others = drained.filter((id) => id !== event.data.host_id);
  return { drained: event.type === 'HostDrained' ? [...others, event.data.host_id] : others };
}
