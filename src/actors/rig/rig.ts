import { isOver, type RigStateName } from '../../protocol/rig.js';
import type { RepliesState } from '../actions/evolve.js';
import type { AgentState } from '../agents/evolve.js';
import type { AsksState } from '../asks/evolve.js';
import type { RigEgressState } from '../egress/evolve.js';
import type { RigGitState } from '../git/evolve.js';
import type { LastingState } from '../lasting/evolve.js';
import type { PortsState } from '../ports/evolve.js';
import type { RecordingState } from '../recording/evolve.js';
import type { RescuesState } from '../rescues/evolve.js';
import type { RigSnapshotsState } from '../snapshots/evolve.js';
import type { StepsState } from '../snapshots/steps.js';
import type { RigContext } from './statechart.js';

/** A rig as it stands after some event. It is plain data, so that a projection can save it. */
export interface Rig
  extends RigContext,
    RepliesState,
    AgentState,
    AsksState,
    RigEgressState,
    RigGitState,
    LastingState,
    PortsState,
    RecordingState,
    RescuesState,
    RigSnapshotsState,
    StepsState {
  state: RigStateName;
  version: number;
  /** The version of its last event that could not be read. */
  damagedVersion?: number;
}

export function isLive(state: RigStateName): state is Exclude<RigStateName, 'closing' | 'closed' | 'failed'> {
  return state !== 'closing' && !isOver(state);
}

/** Whether it has a machine that is in memory, and is not on its way out. */
export function isAwake(state: RigStateName): state is 'ready' | 'parked' {
  return state === 'ready' || state === 'parked';
}
