import { z } from 'zod';

/** One of the servers that share a store. */
export const hostInfo = z.object({
  id: z.string(),
  name: z.string(),
  state: z
    .enum(['up', 'silent', 'lost', 'stopped'])
    .describe('`silent` has missed half its lease, and `lost` all of it, so that its throwaway rigs have failed'),
  draining: z.boolean().describe('It takes rigs only for the conversations that it has'),
  answering: z.boolean().describe('Whether it is the server that gave this reply'),
  address: z.string().describe('Where the other servers reach it'),
  version: z.string(),
  rigs: z.number().describe('Without the hibernated ones'),
  hibernated: z.number(),
  unmovable: z.number().describe('The hibernated rigs that a drain has failed to move. The history of each says why'),
  reserved_bytes: z.number().describe('The memory of those rigs'),
  memory_budget_bytes: z.number(),
  seen_at: z.string(),
});
export type HostInfo = z.infer<typeof hostInfo>;

/** How many rigs a drain of the host still waits for. */
export const rigsToDrain = ({ rigs, hibernated, unmovable }: HostInfo): number => rigs + hibernated - unmovable;

/** In one word, for a table. */
export function hostStatus(host: HostInfo): string {
  const { state, draining } = host;
  if (state !== 'up' || !draining) return state;
  return rigsToDrain(host) > 0 ? 'draining' : 'drained';
}
