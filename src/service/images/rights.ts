import { canOverrule, canSee } from '../../actors/permissions.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';

export function requireKeeper(caller: Principal, workspace: string): void {
  if (canOverrule(caller) && canSee(caller, { workspace, conversation: null })) return;
  throw new RigyardError('forbidden', 'Only a person who is an admin of the workspace changes its images.');
}

/** For what all workspaces share. */
export function requireOwner({ role }: Principal, deed: string): void {
  if (role !== 'owner') throw new RigyardError('forbidden', `Only the owner can ${deed}.`);
}
