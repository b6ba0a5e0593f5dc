import type { RigEvent } from '../../events/streams.js';
import type { RigStateName } from '../../protocol/rig.js';
import type { RepliesState } from '../actions/evolve.js';
import type { AsksState } from '../asks/evolve.js';
import type { RigEgressState } from '../egress/evolve.js';
import type { RigGitState } from '../git/evolve.js';
import type { PortsState } from '../ports/evolve.js';
import type { RecordingState } from '../recording/evolve.js';
import type { RescuesState } from '../rescues/evolve.js';
import type { RigSnapshotsState } from '../snapshots/evolve.js';
import type { RigContext } from './statechart.js';

/** A rig as it stands after some event. It is plain data, so that a projection can save it. */
export interface Rig
  extends RigContext,
    RepliesState,
    AsksState,
    RigEgressState,
    RigGitState,
    PortsState,
    RecordingState,
    RescuesState,
    RigSnapshotsState {
  state: RigStateName;
  version: number;
  /** The version of its last event that could not be read. */
  damagedVersion?: number;
}

export function isLive(state: RigStateName): state is 'booting' | 'ready' | 'parked' {
  return state === 'booting' || state === 'ready' || state === 'parked';
}

export function wakeIfParked({ state }: Rig): RigEvent[] {
  return state === 'parked' ? [{ type: 'RigWoken', data: {} }] : [];
}
