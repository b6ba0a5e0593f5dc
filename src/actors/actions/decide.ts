import type { RigEvent, RigEventData } from '../../events/streams.js';
import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import { refusalOf, requireLive, requireMayChange } from '../access/permissions.js';
import { isNewChanger } from '../git/evolve.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import { isAwake, isLive, type Rig } from '../rig/rig.js';
import { wakeFirst } from '../rig/waking.js';
import { cutForMasking } from './refusals.js';

export interface StartAction {
  caller: Principal;
  data: RigEventData<'ActionStarted'>;
  /** Why a guard or a policy refuses the action. It is passed on so that the refusal is recorded. */
  barred?: RigyardError;
  /** The control lock stops such an action even if it changes nothing in the rig, and it wakes no hibernated rig. */
  isMachineAction?: boolean;
}

function overLimit(open: object, limit: number, what: string): RigyardError | undefined {
  if (Object.keys(open).length < limit) return undefined;
  return new RigyardError('busy', `This rig has ${limit} ${what}, which is the limit. Wait for one to end.`);
}

/** Ends the rig's actions and views, or those whose ids `only` picks. */
export function endActionsAndViews(
  rig: Rig,
  outcome: 'cancelled' | 'interrupted',
  only = (_id: string): boolean => true,
): RigEvent[] {
  return [
    ...Object.entries(rig.actions)
      .filter(([id]) => only(id))
      .map(([action_id, { action }]): RigEvent => ({ type: 'ActionEnded', data: { action_id, action, outcome } })),
    ...Object.keys(rig.views)
      .filter(only)
      .map((view_id): RigEvent => ({ type: 'ViewClosed', data: { view_id } })),
  ];
}

export const actionDeciders = {
  StartAction(rig: Rig, { caller, data, barred, isMachineAction = false }: StartAction): Decision {
    requireLive(rig);
    const refusal =
      refusalOf(rig, caller, data.mutates || isMachineAction) ??
      barred ??
      overLimit(rig.actions, LIMITS.runningActions, 'running actions');
    if (!refusal)
      return record(authorOf(caller), ...wakeFirst(rig, { needsGuest: !isMachineAction }), {
        type: 'ActionStarted',
        data,
      });
    const refused = { action: data.action, code: refusal.code, input: cutForMasking(data.input) };
    return { ...record(authorOf(caller), { type: 'ActionRefused', data: refused }), refusal };
  },

  ReportProgress(rig: Rig, { data }: { data: RigEventData<'ActionProgressed'> }): Decision {
    const isRunning = isLive(rig.state) && data.action_id in rig.actions;
    return isRunning ? record(SYSTEM, { type: 'ActionProgressed', data }) : NOTHING;
  },

  /** An action has exactly one outcome, and the rig's end may have recorded it already. */
  EndAction(rig: Rig, { caller, data }: { caller: Principal; data: RigEventData<'ActionEnded'> }): Decision {
    return data.action_id in rig.actions ? record(authorOf(caller), { type: 'ActionEnded', data }) : NOTHING;
  },

  OpenView(rig: Rig, { caller, data }: { caller: Principal; data: RigEventData<'ViewOpened'> }): Decision {
    const refusal = refusalOf(rig, caller, false) ?? overLimit(rig.views, LIMITS.openViews, 'open views');
    if (refusal) throw refusal;
    return record(authorOf(caller), ...wakeFirst(rig), { type: 'ViewOpened', data });
  },

  /** Keystrokes are summed, but the first by someone new limits pushing, so it is recorded at once. */
  AdmitInput(rig: Rig, { caller }: { caller: Principal }): Decision {
    requireMayChange(rig, caller);
    if (!isAwake(rig.state)) throw new RigyardError('cancelled', 'The rig has hibernated, so this view has ended.');
    const author = authorOf(caller);
    const first: RigEvent[] = isNewChanger(rig, author) ? [{ type: 'InputAdmitted', data: {} }] : [];
    return record(author, ...wakeFirst(rig), ...first);
  },

  CloseView(rig: Rig, { caller, data }: { caller: Principal; data: RigEventData<'ViewClosed'> }): Decision {
    return data.view_id in rig.views ? record(authorOf(caller), { type: 'ViewClosed', data }) : NOTHING;
  },
};
