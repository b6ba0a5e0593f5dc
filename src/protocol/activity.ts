import { z } from 'zod';

/** What keeps a rig in use while nobody acts on it. */
export const work = z.enum(['output', 'files', 'network', 'processor']);
export type ActivitySign = z.infer<typeof work>;

/** What a guest's programs have done since its agent was last asked. */
export const activity = z.object({
  over_ms: z.number(),
  /** Of jobs and terminals. */
  output_bytes: z.number(),
  /** Null where the agent cannot tell. */
  cpu_ms: z.number().nullable(),
  /** A program wanted the processor both then and now. On a crowded host it may have got little. */
  kept_running: z.boolean(),
  wrote_files: z.boolean(),
});
export type Activity = z.infer<typeof activity>;
