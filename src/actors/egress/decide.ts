import type { AskedRules } from '../../events/egress.js';
import type { WorkspaceEvent } from '../../events/streams.js';
import { authorOf, type Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { requireMayChange } from '../access/permissions.js';
import { type Decision, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';
import type { Workspace } from '../workspace/evolve.js';
import { rulesOf } from './evolve.js';

export const rigEgressDeciders = {
  SetRigRules(rig: Rig, { caller, allow }: { caller: Principal; allow: string[] }): Decision {
    requireRight(caller, 'set_rules');
    requireMayChange(rig, caller);
    return record(authorOf(caller), { type: 'EgressRulesSet', data: { allow } });
  },
};

export interface SharedRulesChange {
  /** Null for the rules of the whole workspace. */
  conversation: string | null;
  allow: readonly string[];
  /** Whether `allow` is added to the present rules. Otherwise it replaces them. */
  adds?: boolean;
  asked?: AskedRules;
}

export const workspaceEgressDeciders = {
  SetSharedRules(workspace: Workspace, { conversation, allow, adds, asked }: SharedRulesChange): WorkspaceEvent[] {
    const rules = [...new Set([...(adds ? rulesOf(workspace, conversation) : []), ...allow])];
    if (conversation === null) return [{ type: 'WorkspaceRulesSet', data: { allow: rules } }];
    return [{ type: 'ConversationRulesSet', data: { allow: rules, asked } }];
  },
};
