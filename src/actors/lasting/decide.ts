import type { RigEventData } from '../../events/streams.js';
import { invalid, type RigyardError } from '../../protocol/errors.js';
import { type Author, authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { requireLive, requireMayChange } from '../access/permissions.js';
import { endActionsAndViews } from '../actions/decide.js';
import { closeAsks, isAwaited, pendingAsks } from '../asks/decide.js';
import { by, type Decision, NOTHING, record } from '../rig/decision.js';
import { isAwake, isLive, type Rig } from '../rig/rig.js';
import { saveStep, stepFactsOf, takesSteps } from '../snapshots/decide-steps.js';

export function requireMayMakeLasting(caller: Principal): void {
  if (!caller.lasting) requireRight(caller, 'make_lasting');
}

export function cannotLast({ backend, device }: { backend: string; device?: unknown }): RigyardError {
  const what = device ? 'a phone' : `a rig on the ${backend} backend`;
  return invalid(`lasting: ${what} cannot be saved to disk, so it cannot last. Only a rig on the qemu backend can.`);
}

/** Ends the rig's actions and views, and the asks that those wait for. */
function endUse(rig: Rig, outcome: 'cancelled' | 'interrupted'): Decision['events'] {
  return by(SYSTEM, ...endActionsAndViews(rig, outcome), ...closeAsks(pendingAsks(rig).filter(isAwaited), 'withdrawn'));
}

export function decideHibernating(rig: Rig, author: Author, data: RigEventData<'RigHibernating'>): Decision {
  if (!isAwake(rig.state)) return NOTHING;
  return { events: [...endUse(rig, 'cancelled'), ...by(author, { type: 'RigHibernating', data })] };
}

export interface RecordWake {
  by: Author;
  data: Required<Pick<RigEventData<'RigWoken'>, 'machine_id'>> & RigEventData<'RigWoken'>;
  /** Set if the machine was restored from a checkpoint, and not from the hibernation. */
  rewound?: Omit<RigEventData<'RigRewound'>, 'machine_id'>;
}

export const lastingDeciders = {
  MakeLasting(rig: Rig, { caller, forMs }: { caller: Principal; forMs: number }, now: number): Decision {
    requireMayMakeLasting(caller);
    if (rig.spec.lasting) return NOTHING;
    requireMayChange(rig, caller);
    if (!rig.machine?.can_save) throw cannotLast(rig.spec);
    return record(authorOf(caller), { type: 'RigMadeLasting', data: { expires_at: isoTime(now + forMs) } });
  },

  Hibernate(rig: Rig, { caller }: { caller: Principal }): Decision {
    requireMayChange(rig, caller);
    if (!rig.spec.lasting)
      throw invalid(
        `Only a lasting rig hibernates. A person makes this one lasting with \`rigyard make-lasting ${rig.id}\`.`,
      );
    return decideHibernating(rig, authorOf(caller), { reason: 'requested' });
  },

  FailHibernation(rig: Rig, { data }: { data: RigEventData<'HibernationFailed'> }): Decision {
    return rig.state === 'hibernating' ? record(SYSTEM, { type: 'HibernationFailed', data }) : NOTHING;
  },

  /** If the rig's last change has no step yet, the same snapshot becomes one, under `stepId`. */
  FinishHibernation(rig: Rig, { data, stepId }: { data: RigEventData<'RigHibernated'>; stepId: string }): Decision {
    if (!isLive(rig.state) || rig.state === 'hibernated') return NOTHING;
    const { snapshot, bytes, lost_memory } = data;
    const isStep = lost_memory === null && takesSteps(rig) && rig.lastChange?.isSaved === false;
    const step = isStep ? saveStep(rig, { ...stepFactsOf(rig), checkpoint_id: stepId, snapshot, bytes }) : [];
    return { events: [...endUse(rig, 'interrupted'), ...by(SYSTEM, ...step, { type: 'RigHibernated', data })] };
  },

  RecordMove(rig: Rig, { host }: RigEventData<'RigMoved'>): Decision {
    return rig.spec.host.id === host.id ? NOTHING : record(SYSTEM, { type: 'RigMoved', data: { host } });
  },

  /** A drain tries again and again, so only a new reason is recorded. */
  RecordMoveFailure({ state, hibernation }: Rig, { reason }: { reason: string }): Decision {
    const isNews = state === 'hibernated' && hibernation?.moveFailure !== reason;
    return isNews ? record(SYSTEM, { type: 'MoveFailed', data: { reason } }) : NOTHING;
  },

  RecordWake(rig: Rig, { by: author, data, rewound }: RecordWake): Decision {
    const { machine_id } = data;
    if (rig.machine?.machine_id === machine_id) return NOTHING;
    requireLive(rig);
    const woken = by(author, { type: 'RigWoken', data });
    return {
      events: rewound ? [...woken, ...by(author, { type: 'RigRewound', data: { ...rewound, machine_id } })] : woken,
    };
  },
};
