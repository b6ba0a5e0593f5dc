import type { RigSpec } from '../../events/rig.js';
import type { Scope } from '../../events/store/store.js';
import { type Author, authorOf, personOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';
import { canSee } from './permissions.js';

/** What decides who reaches a rig. It is all in the rig's first event, and in each checkpoint that is kept. */
export interface RigAudience extends Scope {
  openedBy: Author;
  spec: Pick<RigSpec, 'private' | 'opened_by_outsider' | 'worktree' | 'local_worktree' | 'host_ports'>;
}

/** Whether the caller could itself have been given the rig's folder and host ports. */
export type HoldsGrants = (caller: Principal, rig: RigAudience) => boolean;

/** An agent can open a rig in any conversation that it can see. That must not give it what the conversation's own agents have. */
export function isOutsider(caller: Principal, conversation: string | null): boolean {
  return caller.kind === 'agent' && caller.conversation !== conversation && !may(caller, 'all_workspaces');
}

function isOnOpenersSide(caller: Principal, { openedBy, conversation }: RigAudience): boolean {
  if (personOf(authorOf(caller)) !== personOf(openedBy)) return false;
  return caller.kind === 'person' || (conversation !== null && caller.conversation === conversation);
}

/** Whether the caller may use the rig, as far as its role goes. */
export function reaches(caller: Principal, rig: RigAudience, holdsGrants: HoldsGrants): boolean {
  if (!canSee(caller, rig)) return false;
  if (may(caller, 'all_workspaces') || sameAuthor(rig.openedBy, authorOf(caller))) return true;
  if (rig.spec.private && !may(caller, 'see_all_rigs') && !isOnOpenersSide(caller, rig)) return false;
  // A token that names a conversation can see no other.
  if (caller.kind === 'person' || caller.conversation !== null) return true;
  return rig.openedBy.kind === 'person' && rig.openedBy.name === caller.person && holdsGrants(caller, rig);
}

/** Whether the caller may know of the rig, and read its events. */
export function sees(caller: Principal, rig: RigAudience, holdsGrants: HoldsGrants): boolean {
  if (may(caller, 'see_all_rigs')) return canSee(caller, rig);
  return may(caller, 'watch') && reaches(caller, rig, holdsGrants);
}

/** A rig that is about to be opened. */
export interface NewRig extends Scope {
  by: Author;
  spec: Pick<RigAudience['spec'], 'private' | 'opened_by_outsider'>;
}

/** Whether an error for the opener of a new rig may name that other rig. */
export function mayNameTo({ workspace, conversation, by, spec }: NewRig, other: RigAudience): boolean {
  if (workspace !== other.workspace) return false;
  if (!other.spec.private || sameAuthor(by, other.openedBy)) return true;
  const isInside = conversation !== null && conversation === other.conversation && !spec.opened_by_outsider;
  return personOf(by) === personOf(other.openedBy) && (by.kind === 'person' || isInside);
}

/** Whether the events of a new rig may name that other rig. Everyone who sees the new rig reads them. */
export function mayRecordIn(rig: NewRig, other: RigAudience): boolean {
  const isAsHidden = rig.spec.private === true && rig.conversation === other.conversation;
  return mayNameTo(rig, other) && (!other.spec.private || isAsHidden);
}
