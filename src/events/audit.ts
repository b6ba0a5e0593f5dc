import { z } from 'zod';

/** A stream's chain of hashes cannot show that its last events, or all of them, were removed. A seal shows that. */
export const SEAL_EVENTS = {
  LogSealed: z
    .object({
      through: z.string(),
      heads: z.array(z.object({ stream: z.string(), version: z.number(), hash: z.string() })),
      /** For each event, the index of its stream among the heads. */
      order: z.array(z.number()),
    })
    .describe('The last event of each stream, and the order of all events, since the last seal'),
};
export type Seal = z.infer<typeof SEAL_EVENTS.LogSealed>;

export const SEAL_STREAM = 'seals';
