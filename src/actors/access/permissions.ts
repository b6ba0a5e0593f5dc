import { Outage, type Scope } from '../../events/store/store.js';
import type { Action } from '../../plugin/action.js';
import { forbidden, RigyardError } from '../../protocol/errors.js';
import { type Author, authorOf, personOf, type Principal, sameAuthor, SERVER } from '../../protocol/principal.js';
import { describeOutcome } from '../../protocol/rescues.js';
import { isHostShell, whyGone } from '../../protocol/rig.js';
import { may, rightRefusal } from '../../protocol/rights.js';
import { isLive, type Rig } from '../rig/rig.js';

export function canSee(caller: Principal, { workspace, conversation }: Scope): boolean {
  if (may(caller, 'all_workspaces')) return true;
  return caller.workspace === workspace && (caller.conversation === null || caller.conversation === conversation);
}

export function holdsControl(rig: Rig, caller: Principal): boolean {
  return rig.control !== null && sameAuthor(rig.control.holder, authorOf(caller));
}

/** Why this server cannot act on the rig. If the log has it as live, another host runs it or is taking it over. */
export function goneError(rig: Rig): RigyardError {
  if (isLive(rig.state) && rig.spec.lasting)
    return new Outage(
      `Rig ${rig.id} cannot be reached: its host, ${rig.spec.host.name}, is down or cut off, or the rig is moving to another. It waits for that host. If the host is gone for good, close the rig with --discard.`,
    );
  if (isLive(rig.state))
    return new Outage(
      `Rig ${rig.id} cannot be reached: its host, ${rig.spec.host.name}, is down or cut off. Try again; if the host is dead, the rig soon fails. The server's log has the cause.`,
    );
  const why = whyGone({ id: rig.id, close_reason: rig.closeReason, failure: rig.failure });
  const work = describeOutcome({ rescue: rig.rescues.last, rescue_failure: rig.rescues.failure });
  return new RigyardError(
    'rig_closed',
    `${why} ${rig.spec.device ? 'Open' : 'Its disk is gone; open'} a new rig. ${work}`.trim(),
    rig.failure?.console_tail,
  );
}

/** An action that changes nothing may still read files, unless it declares that it shows only what a screen does. */
export function readRefusal(
  caller: Principal,
  action: Pick<Action, 'watches'>,
  input: Record<string, unknown>,
): RigyardError | undefined {
  return rightRefusal(caller, action.watches?.(input) ? 'watch' : 'read_files');
}

/** The owner confirmed a shell on the host for its opener, and for no one else. Even reading a file there reads the host. */
function hostRefusal({ spec, openedBy }: Rig, caller: Principal): RigyardError | undefined {
  if (!isHostShell(spec) || may(caller, 'use_host_devices') || sameAuthor(openedBy, authorOf(caller))) return undefined;
  return forbidden(`This rig runs on the host, and is open only to the owner and whoever opened it.`);
}

/** The one rule for touching a rig: state, then role, then the control lock. */
export function refusalOf(rig: Rig, caller: Principal, mutates: boolean): RigyardError | undefined {
  if (!isLive(rig.state)) return goneError(rig);
  const barred = hostRefusal(rig, caller);
  if (barred || !mutates) return barred;
  // Changes in this rig would go into every later rig of that image.
  if (rig.spec.image?.completing && caller !== SERVER)
    return forbidden('The server is adding tools to an image in this rig. You can only watch.');
  const refusal = rightRefusal(caller, 'change_rigs');
  if (refusal || !rig.control || holdsControl(rig, caller)) return refusal;
  const detail = `${rig.control.holder.name} has control of this rig. Until they hand it back you can observe, but not change anything.`;
  return new RigyardError('control_held', detail);
}

/** Output can show what was typed, so a recording is for the opener, or its person, and for admins. */
export function canReplay(caller: Principal, openedBy: Author): boolean {
  return may(caller, 'replay_all') || (caller.kind === 'person' && caller.name === personOf(openedBy));
}

export function requireLive(rig: Rig): void {
  if (!isLive(rig.state)) throw goneError(rig);
}

export function requireMayChange(rig: Rig, caller: Principal): void {
  const refusal = refusalOf(rig, caller, true);
  if (refusal) throw refusal;
}

/** Like `requireMayChange`, but an admin gets past the control lock. */
export function requireMayChangeOrOverrule(rig: Rig, caller: Principal): void {
  const refusal = refusalOf(rig, caller, true);
  if (refusal && !(refusal.code === 'control_held' && may(caller, 'overrule'))) throw refusal;
}

/** Throws unless the caller's token can see the workspace. */
export function requireWorkspace(caller: Principal, workspace: string): void {
  if (!canSee(caller, { workspace, conversation: caller.conversation }))
    throw forbidden('This token cannot see that workspace.');
}

export function requireScope(caller: Principal, scope: Scope): void {
  if (!canSee(caller, scope)) throw forbidden('This token cannot see that workspace or conversation.');
}
