import { z } from 'zod';
import { REPORT_KINDS } from '../protocol/agents.js';

export const AGENT_EVENTS = {
  GuestReported: z
    .object({
      /** A step that follows it has this as its `action_id`. */
      report_id: z.string(),
      kind: z.enum(REPORT_KINDS),
      tool: z.string().optional(),
      text: z.string(),
    })
    .describe(
      'The guest says that [the agent inside it](agents.md#the-timeline) has started, got a prompt, called a tool or ended its turn. Any program there can say so',
    ),
  GuestReportsDropped: z
    .object({ count: z.number() })
    .describe('The guest sent `count` more reports, which were over the limit'),
};
