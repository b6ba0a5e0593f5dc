import { z } from 'zod';

const host = z.object({ host_id: z.string(), name: z.string() });

/** These are in the default workspace's stream. */
export const CLUSTER_EVENTS = {
  HostDrained: host.describe('The host takes no new conversations'),
  HostResumed: host.describe('The host takes new conversations again'),
  HostLost: host.describe('The database did not hear from the host for a whole lease'),
};
