import { z } from 'zod';
import { size, whole } from './fields.js';
import { enclosure } from './rig.js';

/** A kind of rig on one backend, and whether it could open. */
export const offer = z.object({
  surface: z.string(),
  engine: z.string().nullable(),
  backend: z.string(),
  enclosure,
  default: z.boolean().describe('Whether that backend is the one that an opener gets without choosing'),
  available: z.boolean(),
  detail: z.string(),
  fix: z.string().optional(),
  warning: z.string().optional().describe('Why it is slower than it could be, and the fix'),
  gap: z
    .string()
    .optional()
    .describe('What a phone lacks: sdk, emulator, virtual_device or none_running; macos, xcode, runtime or bridge'),
});
export type Offer = z.infer<typeof offer>;

export const serverWarning = z.object({
  message: z.string(),
  at: z.string().nullable().describe('When it last happened. Null for a standing condition'),
  count: z.number(),
});
export type ServerWarning = z.infer<typeof serverWarning>;

export const serverInfo = z.object({
  version: z.string(),
  warnings: z.array(serverWarning),
});
export type ServerInfo = z.infer<typeof serverInfo>;

export const usageInfo = z.object({
  host: z.string().describe('The one that answers. All but `rigs` is of it alone'),
  memory_budget_bytes: z.number(),
  pool: z.object({ machines: z.number(), memory_bytes: z.number() }).describe('What waits for a rig, and gives way'),
  snapshots: z.object({ bytes: z.number(), budget_bytes: z.number() }),
  rigs: z.array(
    z.object({
      id: z.string(),
      cpu_percent: z.number().nullable().describe('Of one core, since the last reading'),
      used_bytes: z.number().describe("What its processes hold of the host's memory. Shared pages are shared out"),
    }),
  ),
  samples: z
    .array(z.object({ at: z.string(), used_bytes: z.number(), reserved_bytes: z.number() }))
    .describe('The last hour, or as long as the server has run'),
});
export type UsageInfo = z.infer<typeof usageInfo>;

/** In place of a name: the quota of each person who has none of their own. */
export const EVERYONE = '*';

export const quota = z.object({ name: z.string(), rigs: z.number().nullable(), memory_bytes: z.number().nullable() });
export type Quota = z.infer<typeof quota>;

export const quotaRequest = z
  .strictObject({
    rigs: whole(0, 100_000).nullish().describe('Live at once. Default: any number'),
    memory: size.nullish().describe('Of all their live rigs. Default: any'),
  })
  .refine(({ rigs, memory }) => (rigs ?? memory ?? null) !== null, 'Give a number of rigs, a size of memory, or both.');
export type QuotaRequest = z.input<typeof quotaRequest>;

export const bridgeRequest = z.strictObject({
  sha256: z
    .string()
    .max(1000)
    // As a release's page or `shasum` gives it.
    .transform((text) => /^\s*(?:sha-?256\s*:\s*)?([0-9a-f]{64})(?:\s|$)/i.exec(text)?.[1]?.toLowerCase())
    .pipe(z.string('expected a SHA-256 checksum, of 64 hex digits')),
});

/** Each warning of the backends that an opener gets without choosing, once. */
export const warningsOf = (offers: readonly Offer[]): string[] => [
  ...new Set(offers.flatMap((each) => (each.default && each.warning) || [])),
];

/** Whether it is amiss that this cannot open. Most hosts have no phones. */
export const isFault = (each: Offer): boolean => each.default && !each.available && each.enclosure !== 'none';
