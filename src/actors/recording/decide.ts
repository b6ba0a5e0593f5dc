import { forbidden, invalid } from '../../protocol/errors.js';
import { authorOf, personOf, type Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { canReplay, holdsControl, requireLive } from '../access/permissions.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';

export const recordingDeciders = {
  /** The person in control may do this too, since they may be about to type a secret. */
  SetRecordingPaused(rig: Rig, { caller, paused }: { caller: Principal; paused: boolean }): Decision {
    requireLive(rig);
    requireRight(caller, 'change_rigs');
    if (!canReplay(caller, rig.openedBy) && !holdsControl(rig, caller)) {
      const who = `${personOf(rig.openedBy)}, an admin or the person who has control`;
      throw forbidden(`Only ${who} can pause or resume this recording.`);
    }
    if (!rig.spec.recorded) throw invalid('This rig is not recorded.');
    if (rig.recordingPaused === paused) return NOTHING;
    return record(authorOf(caller), { type: paused ? 'RecordingPaused' : 'RecordingResumed', data: {} });
  },
};
