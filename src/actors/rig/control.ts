import type { RigEvent, RigEventData } from '../../events/streams.js';
import { authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { holdsControl, requireLive, requireMayChangeOrOverrule } from '../access/permissions.js';
import { type Decision, NOTHING, record } from './decision.js';
import { isLive, type Rig } from './rig.js';

export function endControl({ control }: Rig, reason: RigEventData<'ControlReleased'>['reason']): RigEvent[] {
  return control ? [{ type: 'ControlReleased', data: { holder: control.holder, reason } }] : [];
}

export const controlDeciders = {
  TakeControl(rig: Rig, { caller }: { caller: Principal }): Decision {
    requireLive(rig);
    requireRight(caller, 'take_control');
    requireMayChangeOrOverrule(rig, caller);
    if (holdsControl(rig, caller)) return NOTHING;
    return record(authorOf(caller), ...endControl(rig, 'taken_over'), { type: 'ControlTaken', data: {} });
  },

  ReleaseControl(rig: Rig, { caller }: { caller: Principal }): Decision {
    requireMayChangeOrOverrule(rig, caller);
    return record(authorOf(caller), ...endControl(rig, holdsControl(rig, caller) ? 'handed_back' : 'taken_over'));
  },

  /** `holderSeenAt` is the time of the last request by the person in control. */
  RenewControl({ state, control }: Rig, { holderSeenAt }: { holderSeenAt: number }, now: number): Decision {
    const seenAt = Math.min(holderSeenAt, now);
    if (!isLive(state) || !control || seenAt <= control.seenAt) return NOTHING;
    return record(SYSTEM, { type: 'ControlRenewed', data: { seen_at: isoTime(seenAt) } });
  },
};
