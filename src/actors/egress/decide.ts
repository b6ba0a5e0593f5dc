import type { AskedRules } from '../../events/egress.js';
import type { WorkspaceEvent } from '../../events/streams.js';
import { authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { requireMayChange } from '../access/permissions.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import { isLive, type Rig } from '../rig/rig.js';
import type { Workspace } from '../workspace/evolve.js';
import { rulesOf } from './evolve.js';
import { changedRules, inForce, type RulesChange } from './rule-set.js';

export const rigEgressDeciders = {
  SetRigRules(rig: Rig, { caller, ...change }: { caller: Principal } & RulesChange, now: number): Decision {
    requireRight(caller, 'set_rules');
    requireMayChange(rig, caller);
    return record(authorOf(caller), { type: 'EgressRulesSet', data: changedRules(rig, change, now) });
  },

  ExpireRigRules(rig: Rig, _fields: object, now: number): Decision {
    const data = inForce(rig, now);
    if (!isLive(rig.state) || data.allow.length === rig.allow.length) return NOTHING;
    return record(SYSTEM, { type: 'EgressRulesSet', data });
  },
};

export type SharedRulesChange = RulesChange & {
  /** Null for the rules of the whole workspace. */
  conversation: string | null;
  asked?: AskedRules;
};

export const workspaceEgressDeciders = {
  SetSharedRules(
    workspace: Workspace,
    { conversation, asked, ...change }: SharedRulesChange,
    now: number,
  ): WorkspaceEvent[] {
    const rules = changedRules(rulesOf(workspace, conversation), change, now);
    if (conversation === null) return [{ type: 'WorkspaceRulesSet', data: rules }];
    return [{ type: 'ConversationRulesSet', data: { ...rules, asked } }];
  },
};
