import { z } from 'zod';

export const PRESETS = ['npm', 'pypi', 'apt', 'cargo', 'go', 'github', 'gitlab'] as const;
export type Preset = (typeof PRESETS)[number];

/** Where a guest wants to connect. */
export interface Target {
  host: string;
  port: number;
}

/** Why the gate did not make a connection. */
export const REFUSALS = {
  not_allowed: 'no rule allows it',
  private_address: 'it is a loopback, private or link-local address, which only [gate.hosts] can map',
  wrong_name: 'the SNI or Host that was sent is not the name that was dialled',
} as const;
export const refusalReason = z.enum(['not_allowed', 'private_address', 'wrong_name']);
export type RefusalReason = z.infer<typeof refusalReason>;

export const refusal = z.object({
  host: z.string(),
  port: z.number(),
  reason: refusalReason,
  rule: z.string().nullable().describe('The rule that would allow it, if one can'),
});
export type Refusal = z.infer<typeof refusal>;

/** A host that is allowed, but down. */
export const unreachable = z.object({ host: z.string(), port: z.number(), why: z.string() });
export type Unreachable = z.infer<typeof unreachable>;

export function describeUnreachable({ host, port, why }: Unreachable): string {
  return `${host}:${port} is allowed, but could not be reached: ${why}`;
}

const rules = z.array(z.string());

export const egressInfo = z.object({
  allow: rules.describe("The rig's own rules"),
  inherited: z.object({ settings: rules, workspace: rules, conversation: rules, launcher: rules }),
  host_ports: z.array(z.number()).describe("Ports of the host's loopback that the rig reaches as localhost"),
});
export type EgressInfo = z.infer<typeof egressInfo>;

/** Every rule that applies. */
export function allRules({ allow, inherited }: EgressInfo): string[] {
  return [...allow, ...Object.values(inherited).flat()];
}
