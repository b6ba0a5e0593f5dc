import { z } from 'zod';
import { refusalReason } from '../protocol/egress.js';

/** When each of the rules that expire does so. */
export const ruleExpiries = z.record(z.string(), z.string());

const rules = z.object({ allow: z.array(z.string()), allow_until: ruleExpiries.optional() });
export type RuleSet = z.infer<typeof rules>;
const askedRules = z.object({ allow: z.array(z.string()), person: z.string() });
export type AskedRules = z.infer<typeof askedRules>;
const connections = z.object({ host: z.string(), port: z.number(), count: z.number() });
const request = z.object({ method: z.string(), path: z.string(), status: z.number().nullable() });

export const RIG_EGRESS_EVENTS = {
  EgressRulesSet: rules.describe(
    "The rig's own egress rules are now these. `allow_until` has the time at which each expires, if it does",
  ),
  EgressAllowed: connections.describe('The gate allowed `count` connections. Repeats are summed'),
  EgressRefused: connections
    .extend({ reason: refusalReason, ...request.partial().shape })
    .describe('The gate refused `count` connections, or requests if it has a `method`'),
  EgressRequested: connections
    .extend(request.shape)
    .describe(
      'The gate sent `count` requests to a host whose rules name methods or paths. `status` is null if no reply came',
    ),
};

export const WORKSPACE_EGRESS_EVENTS = {
  WorkspaceRulesSet: rules.describe("The workspace's egress rules are now these"),
  ConversationRulesSet: rules
    .extend({ asked: askedRules.optional() })
    .describe(
      "The egress rules of the event's conversation are now these. If that answers an ask of a private rig, `asked` has its rules and that rig's person",
    ),
};
