import type { RigEventData } from '../../events/streams.js';
import { authorOf } from '../../protocol/principal.js';
import { requireLive } from '../access/permissions.js';
import { type Decision, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';
import { agentIn } from './agent-inside.js';

export const agentDeciders = {
  RecordReport(rig: Rig, { report }: { report: RigEventData<'GuestReported'> }): Decision {
    requireLive(rig);
    return record(authorOf(agentIn(rig)), { type: 'GuestReported', data: report });
  },
};
