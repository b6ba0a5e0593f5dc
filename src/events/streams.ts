import type { z } from 'zod';
import { AGENT_EVENTS } from './agents.js';
import { ASK_EVENTS } from './asks.js';
import { CAPACITY_EVENTS } from './capacity.js';
import { CLUSTER_EVENTS } from './cluster.js';
import { RIG_EGRESS_EVENTS, WORKSPACE_EGRESS_EVENTS } from './egress.js';
import { RIG_GIT_EVENTS, WORKSPACE_GIT_EVENTS } from './git.js';
import { IMAGE_EVENTS } from './images.js';
import { PORT_EVENTS } from './ports.js';
import { RIG_RECORDING_EVENTS } from './recording.js';
import { RIG_RESCUE_EVENTS, WORKSPACE_RESCUE_EVENTS } from './rescues.js';
import { LIFECYCLE_EVENTS } from './rig.js';
import { RIG_SNAPSHOT_EVENTS, WORKSPACE_SNAPSHOT_EVENTS } from './snapshots.js';
import type { EventOf } from './table.js';
import { WORKSPACE_OWN_EVENTS } from './workspace.js';

/** All that a rig's stream can hold. */
export const RIG_EVENTS = {
  ...LIFECYCLE_EVENTS,
  ...RIG_EGRESS_EVENTS,
  ...ASK_EVENTS,
  ...RIG_GIT_EVENTS,
  ...PORT_EVENTS,
  ...RIG_SNAPSHOT_EVENTS,
  ...RIG_RESCUE_EVENTS,
  ...RIG_RECORDING_EVENTS,
  ...AGENT_EVENTS,
};
export type RigEvent = EventOf<typeof RIG_EVENTS>;
export type RigEventData<Type extends RigEvent['type']> = z.infer<(typeof RIG_EVENTS)[Type]>;

/** All that a workspace's stream can hold. Secret values and tokens are in the vault, and never here. */
export const WORKSPACE_EVENTS = {
  ...WORKSPACE_OWN_EVENTS,
  ...WORKSPACE_EGRESS_EVENTS,
  ...WORKSPACE_GIT_EVENTS,
  ...CAPACITY_EVENTS,
  ...IMAGE_EVENTS,
  ...WORKSPACE_SNAPSHOT_EVENTS,
  ...WORKSPACE_RESCUE_EVENTS,
  ...CLUSTER_EVENTS,
};
export type WorkspaceEvent = EventOf<typeof WORKSPACE_EVENTS>;
export type WorkspaceEventData<Type extends WorkspaceEvent['type']> = z.infer<(typeof WORKSPACE_EVENTS)[Type]>;

export const WORKSPACE_STREAM_PREFIX = 'workspace:';
const RIG_STREAM_PREFIX = 'rig:';

export function rigStream(id: string): string {
  return RIG_STREAM_PREFIX + id;
}

/** The rig whose stream this is, or null for another kind of stream. */
export function rigOfStream(stream: string): string | null {
  return stream.startsWith(RIG_STREAM_PREFIX) ? stream.slice(RIG_STREAM_PREFIX.length) : null;
}
