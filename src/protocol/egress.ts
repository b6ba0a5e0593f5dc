import { z } from 'zod';

export const PRESETS = ['npm', 'pypi', 'apt', 'cargo', 'go', 'docker', 'github', 'gitlab'] as const;
export type Preset = (typeof PRESETS)[number];

/** The rule for every public host. */
export const PUBLIC = 'public';

const WEB_METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'QUERY'];
const WEBDAV_METHODS = ['PROPFIND', 'PROPPATCH', 'MKCOL', 'COPY', 'MOVE', 'LOCK', 'UNLOCK', 'REPORT', 'SEARCH'];
/** Those that a rule can name. */
export const METHODS = [...WEB_METHODS, ...WEBDAV_METHODS];

/** The rules in a list that a person typed, parted by spaces or commas. Methods belong to the word that follows them. */
export function splitRules(text: string): string[] {
  const rules: string[] = [];
  const methods: string[] = [];
  for (const word of text.split(/[\s,]+/).filter(Boolean)) {
    if (METHODS.includes(word.toUpperCase())) methods.push(word);
    else rules.push(`${methods.splice(0).join()} ${word}`.trim());
  }
  return methods.length > 0 ? [...rules, methods.join()] : rules;
}

/** Where a guest wants to connect. */
export interface Target {
  host: string;
  port: number;
}

/** Why the gate did not make a connection, or send a request. */
export const REFUSALS = {
  not_allowed: 'no rule allows it',
  private_address: 'it is a loopback, private or link-local address, which only [gate.hosts] can map',
  wrong_name: 'the SNI or Host that was sent is not the name that was dialled',
  ambiguous: 'servers differ on what its path or its method is, so no rule can allow it',
  not_http: 'its rules name methods or paths, and this is not HTTP',
} as const;
export const refusalReason = z.enum(['not_allowed', 'private_address', 'wrong_name', 'ambiguous', 'not_http']);
export type RefusalReason = z.infer<typeof refusalReason>;

export const refusal = z.object({
  host: z.string(),
  port: z.number(),
  method: z.string().optional().describe('With `path`: the one request that was refused'),
  path: z.string().optional(),
  reason: refusalReason,
  rule: z.string().nullable().describe('The rule that would allow it, if one can'),
});
export type Refusal = z.infer<typeof refusal>;

/** A connection, or one request on it. */
export function describePlace({ host, port, method, path = '' }: Omit<Refusal, 'reason' | 'rule'>): string {
  return `${method === undefined ? '' : `${method} `}${host}:${port}${path}`;
}

/** A host that is allowed, but down. */
export const unreachable = z.object({ host: z.string(), port: z.number(), why: z.string() });
export type Unreachable = z.infer<typeof unreachable>;

export function describeUnreachable({ host, port, why }: Unreachable): string {
  return `${host}:${port} is allowed, but could not be reached: ${why}`;
}

const rules = z.array(z.string());

const expiring = z
  .array(z.object({ rule: z.string(), source: z.enum(['rig', 'workspace', 'conversation']), expires_at: z.string() }))
  .optional()
  .describe('Those of the rules that expire, if any do');
export type ExpiringRule = NonNullable<z.infer<typeof expiring>>[number];

/** The rules of a workspace, or of one conversation in it. */
export const sharedRules = z.object({ allow: rules, expiring });
export type SharedRules = z.infer<typeof sharedRules>;

export const egressInfo = z.object({
  allow: rules.describe("The rig's own rules"),
  inherited: z.object({ settings: rules, workspace: rules, conversation: rules, launcher: rules }),
  host_ports: z.array(z.number()).describe("Ports of the host's loopback that the rig reaches as localhost"),
  expiring,
});
export type EgressInfo = z.infer<typeof egressInfo>;

/** Every rule that applies. */
export function allRules({ allow, inherited }: EgressInfo): string[] {
  return [...allow, ...Object.values(inherited).flat()];
}
