import type { Scope } from '../events/store.js';
import { RigyardError } from '../protocol/errors.js';
import { authorOf, type Principal, sameAuthor } from '../protocol/principal.js';
import { whyGone } from '../protocol/rig.js';
import { isLive, type Rig } from './rig.js';

export function canSee(caller: Principal, { workspace, conversation }: Scope): boolean {
  if (caller.role === 'owner') return true;
  return caller.workspace === workspace && (caller.conversation === null || caller.conversation === conversation);
}

export function isAdmin({ role }: Principal): boolean {
  return role === 'owner' || role === 'admin';
}

/** Only a person can overrule a person. */
export function canOverrule(caller: Principal): boolean {
  return caller.kind === 'person' && isAdmin(caller);
}

export function holdsControl(rig: Rig, caller: Principal): boolean {
  return rig.control !== null && sameAuthor(rig.control.holder, authorOf(caller));
}

export function goneError(rig: Rig): RigyardError {
  const why = whyGone({ id: rig.id, close_reason: rig.closeReason, failure: rig.failure });
  return new RigyardError('rig_closed', `${why} Its disk is gone; open a new rig.`, rig.failure?.console_tail);
}

export function viewerRefusal(caller: Principal): RigyardError | undefined {
  if (caller.role !== 'viewer') return undefined;
  return new RigyardError(
    'forbidden',
    `${caller.name} is a viewer, and may only observe. Ask an admin for a member's token.`,
  );
}

/** The one rule for touching a rig: state, then role, then the control lock. */
export function refusalOf(rig: Rig, caller: Principal, mutates: boolean): RigyardError | undefined {
  if (!isLive(rig.state)) return goneError(rig);
  if (!mutates) return undefined;
  if (caller.role === 'viewer' || !rig.control || holdsControl(rig, caller)) return viewerRefusal(caller);
  const detail = `${rig.control.holder.name} has control of this rig. Until they hand it back you can observe, but not change anything.`;
  return new RigyardError('control_held', detail);
}
