import { z } from 'zod';
import { label, oneOf } from './fields.js';
import { LIMITS } from './limits.js';
import { author } from './principal.js';
import { isoTime, parseDuration } from './units.js';

export const historyEvent = z.object({
  version: z.number(),
  type: z.string(),
  at: z.string(),
  by: author,
  data: z.record(z.string(), z.unknown()),
  hash: z.string(),
});
export type HistoryEvent = z.infer<typeof historyEvent>;

/** An event with its place: in the audit log, and on the live feed. */
export const auditEvent = historyEvent.extend({
  cursor: z.string(),
  rig: z.string().nullable(),
  workspace: z.string(),
  conversation: z.string().nullable(),
});
export type AuditEvent = z.infer<typeof auditEvent>;

export const historyPage = z.object({ events: z.array(historyEvent), next: z.number().nullable() });
export type HistoryPage = z.infer<typeof historyPage>;

export const auditPage = z.object({ events: z.array(auditEvent), next: z.string().nullable() });
export type AuditPage = z.infer<typeof auditPage>;

const zonedTime = z.union([
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
  z.iso.date(),
]);

/** Times are compared as text, which a year of five digits would upset. */
const LAST_INSTANT = Date.parse('9999-12-31T23:59:59.999Z');
/** An unescaped "+" in a query arrives as a space. */
const PRINTED_TIME = /^([\d-]{10})[T ]([\d:.,]+) ?(?:Z|UTC|GMT|([ +-])(\d\d)(?::?(\d\d))?)$/;

/** Reads times as git, `date` and PostgreSQL print them. */
function asIso(text: string): string {
  const [, day, time, sign, hours = '00', minutes = '00'] = PRINTED_TIME.exec(text) ?? [];
  return time ? `${day}T${time.replace(',', '.')}${sign === '-' ? '-' : '+'}${hours}:${minutes}` : text;
}

/** A time with its zone, a day in UTC, or how long ago. */
export const moment = z
  .string()
  .trim()
  .max(64)
  .transform((text, context) => {
    const ago = parseDuration(text.replace(/\s+ago$/i, ''));
    if (ago !== undefined) return isoTime(Math.max(0, Date.now() - ago));
    const iso = asIso(text.toUpperCase());
    if (zonedTime.safeParse(iso).success) return isoTime(Math.min(Date.parse(iso), LAST_INSTANT));
    context.addIssue('expected a time with its zone (2030-01-31T09:00:00Z), a day (2030-01-31) or an age (2h)');
    return z.NEVER;
  });

export const pageSize = z.coerce.number().int().min(1).max(LIMITS.pageEvents).default(LIMITS.pageEvents);

export const cursor = z.string().trim().max(200).optional();

/** The host of a name, of a name with a port, or of an address. */
export function hostIn(text: string): string | undefined {
  return URL.parse(text.includes('://') ? text : `https://${text}`)?.hostname.replace(/\.$/, '') || undefined;
}

export const auditFilter = z.strictObject({
  rig: label.optional(),
  by: label.optional(),
  person: label.optional().describe('What that person and their agents did'),
  agent: label.optional(),
  host: label
    .transform((text) => hostIn(text) ?? '')
    .refine((host) => host !== '' && !/\*|%2a/i.test(host), 'expected one host name, with no *')
    .optional()
    .describe('Connections, pushes and visits to it'),
  commit: label
    .toLowerCase()
    .regex(/^[0-9a-f]{4,64}$/, "expected at least the first 4 digits of a commit's id")
    .optional()
    .describe('Pushes and carry-backs of it'),
  type: label.optional(),
  conversation: label.optional(),
  workspace: label.optional(),
  since: moment.optional(),
  until: z
    .string()
    .transform((text) => text.replace(/^\s*([\d-]{10})\s*$/, '$1T23:59:59.999Z'))
    .pipe(moment)
    .optional()
    .describe('A day counts whole'),
  order: oneOf(['oldest', 'newest']).optional().describe('Which come first. Default: the oldest'),
});
export type AuditFilter = Partial<z.output<typeof auditFilter>>;
