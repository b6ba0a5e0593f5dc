import type { Origin, RigSpec } from '../../events/rig.js';
import type { Heritage } from '../../events/snapshots.js';
import type { Scope } from '../../events/store/store.js';
import type { WorkspaceEventData } from '../../events/streams.js';
import type { Parent } from '../../protocol/checkpoints.js';
import { type Author, sameAuthor } from '../../protocol/principal.js';
import type { Rig } from '../rig/rig.js';

/** A checkpoint that outlasts its rig. It hands down what that rig would have when it was kept. */
export type KeptCheckpoint = WorkspaceEventData<'CheckpointKept'> &
  Scope & { kept_by: Author; starting_point: boolean };

export function isOfKind(
  { heritage: { spec } }: KeptCheckpoint,
  kind: { surface: string; engine: string | null },
): boolean {
  return spec.surface === kind.surface && spec.engine === kind.engine;
}

/** Such a rig cannot push, and no more can any that descends from it. */
export function isAgentsRig({ openedBy, spec }: Pick<Rig, 'openedBy' | 'spec'>): boolean {
  return openedBy.kind === 'agent' || (spec.origin?.agent_opened ?? false);
}

/** Who has changed a new rig already, by changing its ancestors. */
export function inheritedChangers(origin: Origin | undefined, opener: Author): Author[] {
  return origin?.hands.filter((each) => !sameAuthor(each, opener)) ?? [];
}

export function heritageOf(rig: Rig): Heritage {
  const {
    slot,
    origin,
    expires_at: _expiry,
    recorded: _recorded,
    replaces: _replaces,
    evicted: _evicted,
    discards_work: _discards,
    ...spec
  } = rig.spec;
  return {
    rig: rig.id,
    family: origin?.family ?? { rig: rig.id, slot },
    agent_opened: isAgentsRig(rig),
    hands: [rig.openedBy, ...rig.changedBy],
    spec: { ...spec, allow: rig.allow },
  };
}

export function parentOf({ origin }: RigSpec): Parent | null {
  if (!origin) return null;
  const { rig, version, checkpoint, starting_point } = origin;
  return { rig, version, checkpoint, starting_point };
}

/** Its checkpoints, and the one that its machine runs on. */
export function snapshotsOf({ spec, rewound, checkpoints }: Rig): string[] {
  return [rewound ?? spec.origin, ...checkpoints].flatMap((each) => each?.snapshot ?? []);
}
