import type { RigEventData, WorkspaceEvent } from '../../events/streams.js';
import { isCalled } from '../../protocol/checkpoints.js';
import { forbidden, invalid, RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Author, authorOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { requireLive, requireMayChange } from '../access/permissions.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import { isAwake, type Rig } from '../rig/rig.js';
import type { Workspace } from '../workspace/evolve.js';
import { type KeptCheckpoint, keptCheckpointOf, type RigCheckpoint } from './evolve.js';
import { heritageOf } from './heritage.js';

type Wanted = string | null | undefined;

export function noSuchCheckpoint(): RigyardError {
  return new RigyardError(
    'not_found',
    'There is no such checkpoint. A checkpoint is removed when its rig closes or, if it is kept, when it expires.',
  );
}

export const allCheckpointsOf = ({ steps, checkpoints }: Rig): RigCheckpoint[] => [...steps, ...checkpoints];

/** The rig's checkpoint or step of that name or id. Without one, its last named checkpoint. */
export function checkpointOf(rig: Rig, typed: Wanted): RigCheckpoint {
  const { checkpoints, steps, spec } = rig;
  const found = typed
    ? allCheckpointsOf(rig).findLast(({ checkpoint_id: id, name }) => isCalled({ id, name }, typed))
    : checkpoints.at(-1);
  if (found) return found;
  const last = steps.at(-1);
  const names = [...checkpoints.map(({ name }) => `"${name}"`), ...(last ? [`steps up to "${last.name}"`] : [])].join(
    ', ',
  );
  const detail = names
    ? `has ${typed ? 'none of that name' : 'no named one'}. It has ${names}`
    : 'has none. Make one first';
  const hint = spec.origin ? " A copy does not inherit its parent's: open a new rig from one of those instead." : '';
  throw new RigyardError('not_found', `checkpoint: this rig ${detail}.${hint}`);
}

/** The name for a new checkpoint. Throws if the rig cannot have one of the wanted name, or any more. */
export function newCheckpointName({ checkpoints }: Rig, wanted: Wanted): string {
  if (checkpoints.length >= LIMITS.checkpoints)
    throw new RigyardError(
      'too_large',
      `This rig has ${LIMITS.checkpoints} checkpoints, which is the limit. Remove one.`,
    );
  const called = (typed: string): RigCheckpoint | undefined =>
    checkpoints.find(({ name }) => isCalled({ id: '', name }, typed));
  const same = wanted && called(wanted);
  if (wanted && /^step-\d+$/i.test(wanted)) throw invalid('name: such names are for steps. Give another.');
  if (same) throw invalid(`name: this rig has a checkpoint "${same.name}". Remove it, or give another name.`);
  let number = checkpoints.length + 1;
  while (called(`checkpoint-${number}`)) number++;
  return wanted ?? `checkpoint-${number}`;
}

/** Throws unless the caller may change or remove the kept checkpoint. */
export function requireMayChangeKept(caller: Principal, { kept_by, starting_point }: KeptCheckpoint): void {
  const isOwn = !starting_point && sameAuthor(kept_by, authorOf(caller)) && may(caller, 'keep_checkpoints');
  if (isOwn || may(caller, 'overrule')) return;
  const who = starting_point
    ? 'It is a starting point, so only an admin'
    : `${kept_by.name} keeps it. Only they or an admin`;
  throw forbidden(`${who} can change or remove this checkpoint.`);
}

export interface RecordCheckpoint {
  by: Author;
  saved: Omit<RigEventData<'CheckpointMade'>, 'name'>;
  name: Wanted;
}

export const rigSnapshotDeciders = {
  RecordFork(rig: Rig, { by, data }: { by: Author; data: RigEventData<'RigForked'> }): Decision {
    requireLive(rig);
    return record(by, { type: 'RigForked', data });
  },

  RecordCheckpoint(rig: Rig, { by, saved, name }: RecordCheckpoint): Decision {
    if (rig.checkpoints.some(({ checkpoint_id }) => checkpoint_id === saved.checkpoint_id)) return NOTHING;
    requireLive(rig);
    return record(by, { type: 'CheckpointMade', data: { ...saved, name: newCheckpointName(rig, name) } });
  },

  RecordRewind(rig: Rig, { by, data }: { by: Author; data: RigEventData<'RigRewound'> }): Decision {
    if (rig.machine?.machine_id === data.machine_id) return NOTHING;
    requireLive(rig);
    if (!isAwake(rig.state)) throw new RigyardError('cancelled', 'The rig began to hibernate, so it was not rewound.');
    return record(by, { type: 'RigRewound', data });
  },

  RemoveCheckpoint(rig: Rig, { caller, id }: { caller: Principal; id: string }): Decision {
    const found = allCheckpointsOf(rig).find(({ checkpoint_id }) => checkpoint_id === id);
    if (!found) return NOTHING;
    requireMayChange(rig, caller);
    return record(authorOf(caller), { type: 'CheckpointRemoved', data: { checkpoint_id: id, name: found.name } });
  },
};

export interface KeepCheckpoint {
  caller: Principal;
  id: string;
  forMs: number;
  /** The checkpoint's rig, if that still runs on this host. */
  rig: Rig | undefined;
}

export const workspaceSnapshotDeciders = {
  /** For a checkpoint that is kept already, this sets a new expiry. */
  KeepCheckpoint(workspace: Workspace, { caller, id, forMs, rig }: KeepCheckpoint, now: number): WorkspaceEvent[] {
    const kept = keptCheckpointOf(workspace, id);
    if (kept) requireMayChangeKept(caller, kept);
    const own = rig && allCheckpointsOf(rig).find(({ checkpoint_id }) => checkpoint_id === id);
    const source = rig && own ? { ...own, heritage: heritageOf(rig) } : kept;
    if (!source) throw noSuchCheckpoint();
    const { name, snapshot, bytes, version, made_by, made_at, heritage } = source;
    const expires_at = isoTime(now + forMs);
    const data = { checkpoint_id: id, name, snapshot, bytes, version, made_by, made_at, expires_at, heritage };
    return [{ type: 'CheckpointKept', data }];
  },

  ReleaseCheckpoint(workspace: Workspace, { id }: { id: string }): WorkspaceEvent[] {
    const kept = keptCheckpointOf(workspace, id);
    return kept
      ? [{ type: 'CheckpointReleased', data: { checkpoint_id: id, name: kept.name, reason: 'requested' } }]
      : [];
  },

  /** `expiresAt` is the expiry that has passed. If the checkpoint has been given a new one meanwhile, it stays. */
  ExpireCheckpoint(workspace: Workspace, { id, expiresAt }: { id: string; expiresAt: string }): WorkspaceEvent[] {
    const kept = keptCheckpointOf(workspace, id);
    if (kept?.expires_at !== expiresAt) return [];
    return [{ type: 'CheckpointReleased', data: { checkpoint_id: id, name: kept.name, reason: 'expired' } }];
  },

  SetStartingPoint(workspace: Workspace, { id, on }: { id: string; on: boolean }): WorkspaceEvent[] {
    const kept = keptCheckpointOf(workspace, id);
    if (on && !kept) throw invalid('Only a checkpoint that is kept can be a starting point. Keep it first.');
    if (on && kept?.heritage.spec.private)
      throw invalid('This checkpoint is of a private rig. As a starting point, everyone would get its files.');
    if (!kept || kept.starting_point === on) return [];
    return [{ type: on ? 'StartingPointSet' : 'StartingPointUnset', data: { checkpoint_id: id, name: kept.name } }];
  },
};
