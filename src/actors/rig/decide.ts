import type { RigEvent, RigEventData } from '../../events/streams.js';
import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Author, authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import type { CloseReason } from '../../protocol/rig.js';
import { may, rightRefusal } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { holdsControl, refusalOf } from '../access/permissions.js';
import { cutForMasking } from '../actions/refusals.js';
import { isAwaited, pendingAsks } from '../asks/decide.js';
import { evictionNotes } from '../capacity/eviction.js';
import { isNewChanger } from './affairs.js';
import { CONTROL_LAPSE_MS, deadlinesOf, isInUse } from './deadlines.js';
import { by, type Decision, NOTHING, record, refuse } from './decision.js';
import { isLive, type Rig } from './rig.js';

/** `guarded` holds an action that changes nothing to the rule for those that do. */
type Bars = { barred?: RigyardError; guarded?: boolean };

export type RigCommand =
  // From callers.
  | { type: 'Close'; caller: Principal; discard?: boolean }
  | { type: 'Park' | 'TakeControl' | 'ReleaseControl' | 'AdmitInput'; caller: Principal }
  | ({ type: 'StartAction'; caller: Principal; data: RigEventData<'ActionStarted'> } & Bars)
  | { type: 'EndAction'; caller: Principal; data: RigEventData<'ActionEnded'> }
  | { type: 'OpenView'; caller: Principal; data: RigEventData<'ViewOpened'> }
  | { type: 'CloseView'; caller: Principal; data: RigEventData<'ViewClosed'> }
  // From effects, reporting back.
  | { type: 'Progress'; data: RigEventData<'ActionProgressed'> }
  | { type: 'ReachStage'; stage: string }
  | { type: 'FinishBoot'; data: RigEventData<'RigReady'> }
  | { type: 'Fail'; data: RigEventData<'RigFailed'> }
  | { type: 'FinishClose' }
  // From the server. `holderSeenAt` is the last request of whoever has control.
  | { type: 'Expire' | 'RenewControl'; holderSeenAt: number }
  | { type: 'Evict'; evictedBy?: Author }
  // `resumed` are the actions that the new server goes on with.
  | { type: 'Recover'; resumed?: readonly string[] }
  | { type: 'ShutDown' | 'Wake' };

export function decide(rig: Rig, command: RigCommand, now: number): Decision {
  if (command.type === 'FinishClose' && rig.state === 'closing') {
    return record(SYSTEM, { type: 'RigClosed', data: { reason: rig.closeReason ?? 'requested' } });
  }
  if ('caller' in command) return decideForCaller(rig, command);
  if (!isLive(rig.state)) return NOTHING;

  switch (command.type) {
    case 'Progress':
      return command.data.action_id in rig.actions
        ? record(SYSTEM, { type: 'ActionProgressed', data: command.data })
        : NOTHING;
    case 'ReachStage':
      if (rig.state !== 'booting' || rig.stage === command.stage) return NOTHING;
      return record(SYSTEM, { type: 'BootStageReached', data: { stage: command.stage } });
    case 'FinishBoot': {
      const data = { ...command.data, notes: [...evictionNotes(rig.spec), ...command.data.notes] };
      return rig.state === 'booting' ? record(SYSTEM, { type: 'RigReady', data }) : NOTHING;
    }
    case 'Fail':
      // Its keeper ends a machine at that time, if no server has.
      if (now >= Date.parse(rig.spec.expires_at)) return close(rig, 'lifetime', SYSTEM);
      return record(SYSTEM, ...endUse(rig, 'interrupted'), ...release(rig, 'rig_ended'), ...closeAsks(rig), {
        type: 'RigFailed',
        data: command.data,
      });
    case 'Expire':
      return expire(rig, command.holderSeenAt, now);
    case 'RenewControl':
      return renewControl(rig, Math.min(command.holderSeenAt, now));
    case 'Evict':
      return isInUse(rig, now) ? NOTHING : close(rig, 'evicted', SYSTEM, { evicted_by: command.evictedBy });
    case 'ShutDown':
      return close(rig, 'shutdown', SYSTEM);
    case 'Recover': {
      const ended = endUse(rig, 'interrupted', (id) => !command.resumed?.includes(id));
      // What waited on an ask went with the last server.
      const { events } = record(SYSTEM, ...ended, ...closeAsks(rig, isAwaited));
      // A crash loses the last requests of whoever has control, and they could make none while no server ran.
      return { events: [...events, ...renewControl(rig, now).events] };
    }
    case 'Wake':
      return rig.state === 'parked' ? record(SYSTEM, { type: 'RigWoken', data: {} }) : NOTHING;
    case 'FinishClose':
      return NOTHING;
  }
}

function decideForCaller(rig: Rig, command: Extract<RigCommand, { caller: Principal }>): Decision {
  const { caller } = command;
  const author = authorOf(caller);
  const live = isLive(rig.state);
  const wake: RigEvent[] = rig.state === 'parked' ? [{ type: 'RigWoken', data: {} }] : [];
  const locked = refusalOf(rig, caller, true);
  const lockedEvenForAdmin = locked?.code === 'control_held' && may(caller, 'overrule') ? undefined : locked;
  const mayNotControl = live && rightRefusal(caller, 'take_control');

  switch (command.type) {
    case 'StartAction': {
      const { action, mutates, input } = command.data;
      const refusal =
        refusalOf(rig, caller, mutates || (command.guarded ?? false)) ??
        command.barred ??
        overLimit(rig.actions, LIMITS.runningActions, 'running actions');
      if (!refusal) return record(author, ...wake, { type: 'ActionStarted', data: command.data });
      const data = { action, code: refusal.code, input: cutForMasking(input) };
      return { events: live ? by(author, { type: 'ActionRefused', data }) : [], refusal };
    }
    case 'EndAction':
      // The rig's end may have given the action its one outcome already.
      return command.data.action_id in rig.actions
        ? record(author, { type: 'ActionEnded', data: command.data })
        : NOTHING;
    case 'OpenView': {
      const refusal = refusalOf(rig, caller, false) ?? overLimit(rig.views, LIMITS.openViews, 'open views');
      return refusal ? refuse(refusal) : record(author, ...wake, { type: 'ViewOpened', data: command.data });
    }
    case 'AdmitInput':
      if (locked) return refuse(locked);
      return record(
        author,
        ...wake,
        ...(isNewChanger(rig, author) ? [{ type: 'InputAdmitted', data: {} } as const] : []),
      );
    case 'CloseView':
      return command.data.view_id in rig.views ? record(author, { type: 'ViewClosed', data: command.data }) : NOTHING;
    case 'Park':
      if (locked) return refuse(locked);
      return rig.state === 'ready' ? record(author, { type: 'RigParked', data: { reason: 'requested' } }) : NOTHING;
    case 'Close':
      if (!live) return NOTHING;
      if (lockedEvenForAdmin && !(rig.spec.image?.completing && may(caller, 'overrule')))
        return refuse(lockedEvenForAdmin);
      return close(rig, 'requested', author, command.discard ? { discard: true } : {});
    case 'TakeControl':
      if (mayNotControl) return refuse(mayNotControl);
      if (lockedEvenForAdmin) return refuse(lockedEvenForAdmin);
      if (holdsControl(rig, caller)) return NOTHING;
      return record(author, ...release(rig, 'taken_over'), { type: 'ControlTaken', data: {} });
    case 'ReleaseControl':
      if (lockedEvenForAdmin) return refuse(lockedEvenForAdmin);
      return record(author, ...release(rig, holdsControl(rig, caller) ? 'handed_back' : 'taken_over'));
  }
}

function overLimit(open: object, limit: number, what: string): RigyardError | undefined {
  if (Object.keys(open).length < limit) return undefined;
  return new RigyardError('busy', `This rig has ${limit} ${what}, which is the limit. Wait for one to end.`);
}

function release({ control }: Rig, reason: RigEventData<'ControlReleased'>['reason']): RigEvent[] {
  return control ? [{ type: 'ControlReleased', data: { holder: control.holder, reason } }] : [];
}

/** Ends the rig's actions and views, or those whose ids are picked. */
export function endUse(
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

function closeAsks(rig: Rig, only?: typeof isAwaited): RigEvent[] {
  return pendingAsks(rig)
    .filter((ask) => only?.(ask) ?? true)
    .map(({ id }) => ({ type: 'AskClosed', data: { ask_id: id, reason: only ? 'withdrawn' : 'rig_ended' } }));
}

function close(
  rig: Rig,
  reason: CloseReason,
  author: Author,
  more: Omit<RigEventData<'RigClosing'>, 'reason'> = {},
): Decision {
  const tidy = by(SYSTEM, ...endUse(rig, 'cancelled'), ...release(rig, 'rig_ended'), ...closeAsks(rig));
  return { events: [...tidy, ...by(author, { type: 'RigClosing', data: { reason, ...more } })] };
}

/** Looks at the deadlines afresh: whoever sent this read a projection, which may lag. */
function expire(rig: Rig, holderSeenAt: number, now: number): Decision {
  const deadlines = deadlinesOf(rig);
  const due = (instant: number | undefined): boolean => instant !== undefined && instant <= now;
  if (due(deadlines.lifetime)) return close(rig, 'lifetime', SYSTEM);
  if (due(deadlines.close)) return close(rig, 'idle', SYSTEM);
  if (due(deadlines.park)) return record(SYSTEM, { type: 'RigParked', data: { reason: 'idle' } });
  if (!due(deadlines.control)) return NOTHING;
  if (due(holderSeenAt + CONTROL_LAPSE_MS)) return record(SYSTEM, ...release(rig, 'lapsed'));
  return renewControl(rig, holderSeenAt);
}

function renewControl({ control }: Rig, holderSeenAt: number): Decision {
  if (!control || holderSeenAt <= control.seenAt) return NOTHING;
  return record(SYSTEM, { type: 'ControlRenewed', data: { seen_at: isoTime(holderSeenAt) } });
}
