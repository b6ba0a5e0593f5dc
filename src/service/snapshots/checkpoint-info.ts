import type { Rig } from '../../actors/rig/rig.js';
import type { KeptCheckpoint, RigCheckpoint } from '../../actors/snapshots/evolve.js';
import type { Step } from '../../actors/snapshots/steps.js';
import type { CheckpointInfo } from '../../protocol/checkpoints.js';

type Of = Pick<Rig, 'id' | 'workspace' | 'conversation'> & { spec: Pick<Rig['spec'], 'surface' | 'engine'> };

export function checkpointInfoOf(
  { id: rig, workspace, conversation, spec: { surface, engine } }: Of,
  checkpoint: RigCheckpoint | Step,
): CheckpointInfo {
  const { checkpoint_id: id, name, version, made_by, made_at, bytes } = checkpoint;
  const { action_id = null, action = null, previous = null } = 'previous' in checkpoint ? checkpoint : {};
  const step = { automatic: 'previous' in checkpoint, action_id, action, previous };
  const unkept = { kept_by: null, expires_at: null, starting_point: false };
  return {
    id,
    name,
    rig,
    version,
    surface,
    engine,
    workspace,
    conversation,
    made_by,
    made_at,
    bytes,
    ...step,
    ...unkept,
  };
}

export function keptInfoOf(kept: KeptCheckpoint): CheckpointInfo {
  const { heritage, kept_by, expires_at, starting_point } = kept;
  const info = checkpointInfoOf({ ...kept, id: heritage.rig, spec: heritage.spec }, kept);
  return { ...info, kept_by, expires_at, starting_point };
}
