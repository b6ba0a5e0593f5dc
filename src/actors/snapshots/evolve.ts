import type { WithVersion, RigFact, WorkspaceFact } from '../../events/facts.js';
import type { RigSpec } from '../../events/rig.js';
import { mayHaveBeen } from '../../events/store/damage.js';
import type { Scope } from '../../events/store/store.js';
import type { RigEventData, WorkspaceEventData } from '../../events/streams.js';
import type { Author } from '../../protocol/principal.js';

export type RigCheckpoint = WithVersion<RigEventData<'CheckpointMade'>> & { made_by: Author; made_at: string };

export interface RigSnapshotsState {
  checkpoints: RigCheckpoint[];
  /** The last rewind. */
  rewound: WithVersion<{ by: Author; name: string; isPromotion: boolean }> | null;
  /** The snapshot that its machine was restored from, or that holds it while it is hibernated. */
  runsOn: string | null;
}

export function initialRigSnapshots({ origin }: RigSpec): RigSnapshotsState {
  return { checkpoints: [], rewound: null, runsOn: origin?.snapshot ?? null };
}

export function evolveRigSnapshots(
  { checkpoints }: RigSnapshotsState,
  event: RigFact,
): Partial<RigSnapshotsState> | undefined {
  const { by, at, version } = event;
  switch (event.type) {
    case 'CheckpointMade':
      return { checkpoints: [...checkpoints, { ...event.data, version, made_by: by, made_at: at }] };
    case 'CheckpointRemoved':
      return { checkpoints: checkpoints.filter(({ checkpoint_id }) => checkpoint_id !== event.data.checkpoint_id) };
    case 'RigRewound': {
      const { name, snapshot, hands } = event.data;
      return { rewound: { by, version, name, isPromotion: hands !== undefined }, runsOn: snapshot };
    }
    case 'RigHibernated':
      return { runsOn: event.data.snapshot };
    case 'RigClosing':
    case 'RigFailed':
      return { checkpoints: [] };
  }
}

/** A checkpoint that outlasts its rig. Its `heritage` is what a copy of that rig would have inherited when it was kept. */
export type KeptCheckpoint = WorkspaceEventData<'CheckpointKept'> &
  Scope & { kept_by: Author; starting_point: boolean };

export interface WorkspaceSnapshotsState {
  kept: KeptCheckpoint[];
}

export const NO_KEPT_CHECKPOINTS: WorkspaceSnapshotsState = { kept: [] };

export function keptCheckpointOf({ kept }: WorkspaceSnapshotsState, id: string): KeptCheckpoint | undefined {
  return kept.find(({ checkpoint_id }) => checkpoint_id === id);
}

export function isOfKind({ heritage: { spec } }: KeptCheckpoint, kind: Pick<RigSpec, 'surface' | 'engine'>): boolean {
  return spec.surface === kind.surface && spec.engine === kind.engine;
}

export function evolveWorkspaceSnapshots(
  state: WorkspaceSnapshotsState,
  event: WorkspaceFact,
): WorkspaceSnapshotsState | undefined {
  const { kept } = state;
  switch (event.type) {
    case 'CheckpointKept': {
      const { by: kept_by, workspace, conversation, data } = event;
      const old = keptCheckpointOf(state, data.checkpoint_id);
      const added = { ...data, workspace, conversation, kept_by, starting_point: old?.starting_point ?? false };
      return { kept: [...kept.filter((each) => each !== old), added] };
    }
    case 'CheckpointReleased':
      return { kept: kept.filter(({ checkpoint_id }) => checkpoint_id !== event.data.checkpoint_id) };
    case 'StartingPointSet':
    case 'StartingPointUnset': {
      const chosen = keptCheckpointOf(state, event.data.checkpoint_id);
      const mark = (each: KeptCheckpoint): KeptCheckpoint =>
        chosen && isOfKind(each, chosen.heritage.spec)
          ? { ...each, starting_point: each === chosen && event.type === 'StartingPointSet' }
          : each;
      return { kept: kept.map(mark) };
    }
    case 'EventDamaged':
      if (!mayHaveBeen(event, 'StartingPointSet', 'StartingPointUnset', 'CheckpointReleased')) return undefined;
      return { kept: kept.map((each) => ({ ...each, starting_point: false })) };
  }
}
