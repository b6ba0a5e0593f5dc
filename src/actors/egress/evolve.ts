import type { RuleSet } from '../../events/egress.js';
import type { RigFact, WorkspaceFact } from '../../events/facts.js';
import type { RigSpec } from '../../events/rig.js';
import { mayHaveBeen } from '../../events/store/damage.js';
import { personOf } from '../../protocol/principal.js';
import { endOf } from './rule-set.js';

/** The rig's own egress rules. */
export type RigEgressState = RuleSet;

/** It names both fields, so that it replaces both. */
const rulesIn = ({ allow, allow_until }: RuleSet): RuleSet => ({ allow, allow_until });

export const initialRigEgress = (spec: RigSpec): RigEgressState => rulesIn(spec);

export function evolveRigEgress(_rig: RigEgressState, event: RigFact): RigEgressState | undefined {
  switch (event.type) {
    case 'EgressRulesSet':
      return rulesIn(event.data);
    case 'EventDamaged':
      return mayHaveBeen(event, 'EgressRulesSet') ? rulesIn({ allow: [] }) : undefined;
  }
}

export interface WorkspaceEgressState extends RuleSet {
  /** `grants` says whose private rigs get each rule: those of the person who added it, or whose rig asked for it. */
  conversations: (RuleSet & { id: string; grants: { rule: string; person: string }[] })[];
}

export const NO_SHARED_RULES: WorkspaceEgressState = { allow: [], conversations: [] };

/** The rules of one conversation, or of the workspace itself if that is null. */
export function rulesOf(workspace: WorkspaceEgressState, conversation: string | null): RuleSet {
  return conversation === null
    ? workspace
    : (workspace.conversations.find(({ id }) => id === conversation) ?? { allow: [] });
}

export function evolveWorkspaceEgress(
  { allow, conversations }: WorkspaceEgressState,
  event: WorkspaceFact,
): Partial<WorkspaceEgressState> | undefined {
  switch (event.type) {
    case 'WorkspaceRulesSet':
      return rulesIn(event.data);
    case 'ConversationRulesSet': {
      const { allow: rules, asked } = event.data;
      const old = conversations.find(({ id }) => id === event.conversation);
      const others = conversations.filter((each) => each !== old);
      // Whoever makes a rule last longer grants it anew, and only for themselves.
      const isNew = (rule: string): boolean => !old?.allow.includes(rule) || endOf(event.data, rule) > endOf(old, rule);
      const grants = [
        ...(old?.grants.filter(({ rule }) => rules.includes(rule) && !isNew(rule)) ?? []),
        ...rules.filter(isNew).map((rule) => ({ rule, person: personOf(event.by) })),
        ...(asked?.allow.map((rule) => ({ rule, person: asked.person })) ?? []),
      ];
      return {
        conversations:
          rules.length > 0 ? [...others, { id: event.conversation ?? '', ...rulesIn(event.data), grants }] : others,
      };
    }
    case 'EventDamaged':
      return {
        allow: mayHaveBeen(event, 'WorkspaceRulesSet') ? [] : allow,
        conversations: mayHaveBeen(event, 'ConversationRulesSet') ? [] : conversations,
      };
  }
}
