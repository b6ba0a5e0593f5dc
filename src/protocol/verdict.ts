import { z } from 'zod';

/** A count of events, and the SHA-256 of their hashes in order. Mail may have wrapped it. */
export const printedSeal = z
  .string()
  .max(1000)
  .transform((text) => text.replaceAll(/\s/g, '').toLowerCase())
  .pipe(z.string().regex(/^seal-\d{1,15}-[0-9a-f]{64}$/, 'expected what `rigyard audit seal` printed, all of it'));

export const logFault = z.object({
  kind: z.enum(['changed', 'removed', 'reordered', 'rewritten']),
  detail: z.string(),
  stream: z.string().nullable().describe('Such as `rig:ID`. Null if it cannot be told'),
  version: z.number().nullable(),
});
export type LogFault = z.infer<typeof logFault>;

export const verdict = z.object({
  events: z.number().describe('How many were read'),
  fault: logFault.nullable().describe('The first'),
  seal: z.string().nullable().describe('Of the log as it stands, if it has no fault'),
});
export type Verdict = z.infer<typeof verdict>;
