import type { RigSpec } from '../../events/rig.js';
import type { Heritage } from '../../events/snapshots.js';
import type { Parent } from '../../protocol/checkpoints.js';
import { isAgentsRig } from '../git/decide.js';
import type { Rig } from '../rig/rig.js';

export function heritageOf(rig: Rig): Heritage {
  const {
    slot,
    origin,
    expires_at: _expiry,
    recorded: _recorded,
    replaces: _replaces,
    evicted: _evicted,
    lasting: _lasting,
    discards_work: _discards,
    ...spec
  } = rig.spec;
  return {
    rig: rig.id,
    family: origin?.family ?? { rig: rig.id, slot },
    agent_opened: isAgentsRig(rig),
    hands: [rig.openedBy, ...rig.changedBy],
    spec: { ...spec, allow: rig.allow, allow_until: rig.allow_until },
  };
}

export function parentOf({ origin }: RigSpec): Parent | null {
  if (!origin) return null;
  const { rig, version, checkpoint, starting_point } = origin;
  return { rig, version, checkpoint, starting_point };
}

/** The snapshots that a rig cannot do without: those of its named checkpoints, and the one that it runs on. */
export function pinnedSnapshotsOf({ runsOn, checkpoints }: Rig): string[] {
  return [...(runsOn === null ? [] : [runsOn]), ...checkpoints.map(({ snapshot }) => snapshot)];
}

export function snapshotsOf(rig: Rig): string[] {
  return [...pinnedSnapshotsOf(rig), ...rig.steps.map(({ snapshot }) => snapshot)];
}
