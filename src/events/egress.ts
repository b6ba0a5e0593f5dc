import { z } from 'zod';
import { refusalReason } from '../protocol/egress.js';

const rules = z.object({ allow: z.array(z.string()) });
const askedRules = rules.extend({ person: z.string() });
export type AskedRules = z.infer<typeof askedRules>;
const connections = z.object({ host: z.string(), port: z.number(), count: z.number() });

export const RIG_EGRESS_EVENTS = {
  EgressRulesSet: rules.describe("The rig's own egress rules were replaced"),
  EgressAllowed: connections.describe('The gate allowed `count` connections. Repeats are summed'),
  EgressRefused: connections.extend({ reason: refusalReason }).describe('The gate refused `count` connections'),
};

export const WORKSPACE_EGRESS_EVENTS = {
  WorkspaceRulesSet: rules.describe("The workspace's egress rules were replaced"),
  ConversationRulesSet: rules
    .extend({ asked: askedRules.optional() })
    .describe(
      "The egress rules of the event's conversation were replaced. If that answers an ask of a private rig, `asked` has its rules and that rig's person",
    ),
};
