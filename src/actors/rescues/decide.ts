import { Outage } from '../../events/store/store.js';
import type { RigEventData, WorkspaceEvent, WorkspaceEventData } from '../../events/streams.js';
import { SYSTEM } from '../../protocol/principal.js';
import { isOver } from '../../protocol/rig.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';
import type { Workspace } from '../workspace/evolve.js';
import { type Draft, rescueFrom, type RescueTerms } from './rescue.js';

type Removal = WorkspaceEventData<'RescueRemoved'>;

export const rigRescueDeciders = {
  /** Makes the rig's draft its next rescue. */
  KeepDraft(rig: Rig, { draft, ...terms }: { draft: Draft } & RescueTerms): Decision {
    if (rig.rescues.lastFile === draft.file) return NOTHING;
    if (isOver(rig.state)) throw new Outage('The rig has ended.');
    return record(SYSTEM, { type: 'WorkRescued', data: rescueFrom(rig, draft, terms) });
  },

  /** `since` is the rig's version when the failure was first reported, by which a repeat is known. */
  RecordRescueFailure(rig: Rig, { data, since }: { data: RigEventData<'RescueFailed'>; since: number }): Decision {
    return rig.rescues.failedAt > since || isOver(rig.state) ? NOTHING : record(SYSTEM, { type: 'RescueFailed', data });
  },
};

export const workspaceRescueDeciders = {
  /** For the draft of a rig that has ended without making it a rescue. */
  KeepFoundDraft(_: Workspace, { rig, draft, ...terms }: { rig: Rig; draft: Draft } & RescueTerms): WorkspaceEvent[] {
    if (rig.rescues.discarded || rig.rescues.last) return [];
    return [{ type: 'RescueFound', data: rescueFrom(rig, draft, terms) }];
  },

  RecordCarryBack(_: Workspace, { data }: { data: WorkspaceEventData<'RescueCarriedBack'> }): WorkspaceEvent[] {
    return [{ type: 'RescueCarriedBack', data }];
  },

  RemoveRescue: (_: Workspace, { data }: { data: Removal }): WorkspaceEvent[] => [{ type: 'RescueRemoved', data }],
};
