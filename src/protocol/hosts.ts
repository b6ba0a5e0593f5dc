import { z } from 'zod';

/** One of the servers that share a store. */
export const hostInfo = z.object({
  id: z.string(),
  name: z.string(),
  state: z
    .enum(['up', 'silent', 'lost', 'stopped'])
    .describe('`silent` has missed half its lease, and `lost` all of it, so that its rigs have failed'),
  draining: z.boolean().describe('It takes rigs only for the conversations that it has'),
  answering: z.boolean().describe('Whether it is the server that gave this reply'),
  address: z.string().describe('Where the other servers reach it'),
  version: z.string(),
  rigs: z.number(),
  reserved_bytes: z.number().describe('The memory of those rigs'),
  memory_budget_bytes: z.number(),
  seen_at: z.string(),
});
export type HostInfo = z.infer<typeof hostInfo>;

/** In one word, for a table. */
export function hostStatus({ state, draining, rigs }: HostInfo): string {
  if (state !== 'up' || !draining) return state;
  return rigs > 0 ? 'draining' : 'drained';
}
