import type { RigEvent, RigEventData } from '../../events/streams.js';
import { type Author, authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';
import { requireMayChange, requireMayChangeOrOverrule } from '../access/permissions.js';
import { endActionsAndViews } from '../actions/decide.js';
import { closeAsks, isAwaited, pendingAsks } from '../asks/decide.js';
import { evictionNotes } from '../capacity/eviction.js';
import { decideHibernating } from '../lasting/decide.js';
import { controlDeciders, endControl } from './control.js';
import { by, type Decision, NOTHING, record } from './decision.js';
import { isLive, type Rig } from './rig.js';
import { wakeFirst } from './waking.js';

/** The events that must come before a rig's end: of its actions and views, of control, and of its asks. */
function endAllUse(rig: Rig, outcome: 'cancelled' | 'interrupted'): RigEvent[] {
  return [
    ...endActionsAndViews(rig, outcome),
    ...endControl(rig, 'rig_ended'),
    ...closeAsks(pendingAsks(rig), 'rig_ended'),
  ];
}

export function decideClosing(rig: Rig, author: Author, data: RigEventData<'RigClosing'>): Decision {
  if (!isLive(rig.state)) return NOTHING;
  return { events: [...by(SYSTEM, ...endAllUse(rig, 'cancelled')), ...by(author, { type: 'RigClosing', data })] };
}

/** The server wants the rig's memory back. A throwaway rig closes, and a lasting one hibernates. */
export function decideRelease(
  rig: Rig,
  data: { reason: 'idle' | 'evicted' | 'shutdown'; evicted_by?: Author },
): Decision {
  const hibernates = rig.spec.lasting && rig.state !== 'booting';
  return hibernates ? decideHibernating(rig, SYSTEM, data) : decideClosing(rig, SYSTEM, data);
}

export const lifecycleDeciders = {
  ReachStage(rig: Rig, { stage }: { stage: string }): Decision {
    if (rig.state !== 'booting' || rig.stage === stage) return NOTHING;
    return record(SYSTEM, { type: 'BootStageReached', data: { stage } });
  },

  FinishBoot(rig: Rig, { data }: { data: RigEventData<'RigReady'> }): Decision {
    if (rig.state !== 'booting') return NOTHING;
    return record(SYSTEM, { type: 'RigReady', data: { ...data, notes: [...evictionNotes(rig.spec), ...data.notes] } });
  },

  RecordReconnection(rig: Rig, { lostPrograms }: { lostPrograms: boolean }): Decision {
    if (!isLive(rig.state)) return NOTHING;
    return record(SYSTEM, { type: 'RigReconnected', data: { lost_programs: lostPrograms } });
  },

  Park(rig: Rig, { caller }: { caller: Principal }): Decision {
    requireMayChange(rig, caller);
    if (rig.state !== 'ready') return NOTHING;
    return record(authorOf(caller), { type: 'RigParked', data: { reason: 'requested' } });
  },

  Wake: (rig: Rig): Decision => record(SYSTEM, ...wakeFirst(rig)),

  Close(rig: Rig, { caller, discard }: { caller: Principal; discard?: boolean }): Decision {
    if (!isLive(rig.state)) return NOTHING;
    // No caller may change a rig in which the server adds tools to an image, but an admin may close it.
    if (!(rig.spec.image?.completing && may(caller, 'overrule'))) requireMayChangeOrOverrule(rig, caller);
    return decideClosing(rig, authorOf(caller), { reason: 'requested', ...(discard && { discard }) });
  },

  ShutDown: (rig: Rig): Decision => decideRelease(rig, { reason: 'shutdown' }),

  FinishClose(rig: Rig): Decision {
    if (rig.state !== 'closing') return NOTHING;
    return record(SYSTEM, { type: 'RigClosed', data: { reason: rig.closeReason ?? 'requested' } });
  },

  Fail(rig: Rig, { data }: { data: RigEventData<'RigFailed'> }, now: number): Decision {
    if (!isLive(rig.state)) return NOTHING;
    // If no server is running when a rig's lifetime ends, its keeper ends the machine. That is no failure.
    if (now >= Date.parse(rig.spec.expires_at)) return decideClosing(rig, SYSTEM, { reason: 'lifetime' });
    return record(SYSTEM, ...endAllUse(rig, 'interrupted'), { type: 'RigFailed', data });
  },

  /** Ends what cannot outlast a server. `resumed` are the ids of the actions that the new server goes on with. */
  Recover(rig: Rig, { resumed }: { resumed: readonly string[] }, now: number): Decision {
    if (!isLive(rig.state)) return NOTHING;
    const interrupted = endActionsAndViews(rig, 'interrupted', (id) => !resumed.includes(id));
    const withdrawn = closeAsks(pendingAsks(rig).filter(isAwaited), 'withdrawn');
    // A crash loses the last requests of the person in control, and they could make none while no server ran.
    const renewed = controlDeciders.RenewControl(rig, { holderSeenAt: now }, now).events;
    return { events: [...by(SYSTEM, ...interrupted, ...withdrawn), ...renewed] };
  },
};
