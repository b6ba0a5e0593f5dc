import type { WorkspaceEvent, WorkspaceEventData } from '../../events/streams.js';
import type { Workspace } from '../workspace/evolve.js';

type Host = WorkspaceEventData<'HostLost'>;

export const clusterDeciders = {
  SetDraining({ drained }: Workspace, { host, on }: { host: Host; on: boolean }): WorkspaceEvent[] {
    return drained.includes(host.host_id) === on ? [] : [{ type: on ? 'HostDrained' : 'HostResumed', data: host }];
  },

  RecordLostHost: (_: Workspace, { host }: { host: Host }): WorkspaceEvent[] => [{ type: 'HostLost', data: host }],
};
