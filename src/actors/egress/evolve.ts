import type { RigFact, WorkspaceFact } from '../../events/facts.js';
import type { RigSpec } from '../../events/rig.js';
import { mayHaveBeen } from '../../events/store/damage.js';
import { personOf } from '../../protocol/principal.js';

export interface RigEgressState {
  /** The rig's own egress rules. */
  allow: string[];
}

export const initialRigEgress = ({ allow }: RigSpec): RigEgressState => ({ allow });

export function evolveRigEgress(_rig: RigEgressState, event: RigFact): RigEgressState | undefined {
  switch (event.type) {
    case 'EgressRulesSet':
      return event.data;
    case 'EventDamaged':
      return mayHaveBeen(event, 'EgressRulesSet') ? { allow: [] } : undefined;
  }
}

export interface WorkspaceEgressState {
  allow: string[];
  /** `grants` says whose private rigs get each rule: those of the person who added it, or whose rig asked for it. */
  conversations: { id: string; allow: string[]; grants: { rule: string; person: string }[] }[];
}

export const NO_SHARED_RULES: WorkspaceEgressState = { allow: [], conversations: [] };

/** The rules of one conversation, or of the workspace itself if that is null. */
export function rulesOf({ allow, conversations }: WorkspaceEgressState, conversation: string | null): string[] {
  return conversation === null ? allow : (conversations.find(({ id }) => id === conversation)?.allow ?? []);
}

export function evolveWorkspaceEgress(
  { allow, conversations }: WorkspaceEgressState,
  event: WorkspaceFact,
): Partial<WorkspaceEgressState> | undefined {
  switch (event.type) {
    case 'WorkspaceRulesSet':
      return event.data;
    case 'ConversationRulesSet': {
      const { allow: rules, asked } = event.data;
      const old = conversations.find(({ id }) => id === event.conversation);
      const others = conversations.filter((each) => each !== old);
      const grants = [
        ...(old?.grants.filter(({ rule }) => rules.includes(rule)) ?? []),
        ...rules.filter((rule) => !old?.allow.includes(rule)).map((rule) => ({ rule, person: personOf(event.by) })),
        ...(asked?.allow.map((rule) => ({ rule, person: asked.person })) ?? []),
      ];
      return {
        conversations: rules.length > 0 ? [...others, { id: event.conversation ?? '', allow: rules, grants }] : others,
      };
    }
    case 'EventDamaged':
      return {
        allow: mayHaveBeen(event, 'WorkspaceRulesSet') ? [] : allow,
        conversations: mayHaveBeen(event, 'ConversationRulesSet') ? [] : conversations,
      };
  }
}
