import { z } from 'zod';

export const ROLES = ['admin', 'member', 'viewer'] as const;
/** Highest first. */
export const RANKS = ['owner', ...ROLES] as const;
type Rank = (typeof RANKS)[number];

export const ranksAtLeast = (role: Rank, least: Rank): boolean => RANKS.indexOf(role) <= RANKS.indexOf(least);

export const DEFAULT_WORKSPACE = 'default';

/** Who caused an event. An agent names the person who answers for it. */
export const author = z.object({
  name: z.string(),
  kind: z.enum(['person', 'agent', 'system']),
  person: z.string().optional(),
});
export type Author = z.infer<typeof author>;

export const SYSTEM: Author = { name: 'rigyard', kind: 'system' };

export const principal = z.object({
  name: z.string(),
  kind: z.enum(['person', 'agent']),
  role: z.enum(RANKS),
  workspace: z.string(),
  conversation: z.string().nullable(),
  person: z.string().nullable(),
  /** A host folder that the owner granted. Rigs that this principal opens get it unless they name another. */
  worktree: z.string().nullable(),
  /** A folder on the host of an agent's launcher, which uploads it. The rescues of that folder are open to the agent. */
  local_worktree: z.string().optional(),
  /** Paths of its folder that its rigs get, even if they look secret or are ignored. */
  include: z.array(z.string()).optional(),
  /** While the token lasts, these two apply to its conversation's rigs, or else to those opened in its name. */
  allow: z.array(z.string()),
  host_ports: z.array(z.number()),
  /** Repositories for which the gate adds a credential in the rigs that it opens. */
  repositories: z.array(z.string()),
  /** The kinds of phone that an agent may use without an ask. */
  phones: z.array(z.string()).optional(),
  /** An agent with this may make rigs lasting. */
  lasting: z.literal(true).optional(),
  /** Another person had an agent of this name first. */
  shares_name: z.literal(true).optional(),
});
export type Principal = z.infer<typeof principal>;

/** The server, where it acts on a rig of its own. No token stands for it. */
export const SERVER: Principal = {
  name: SYSTEM.name,
  kind: 'agent',
  role: 'owner',
  workspace: DEFAULT_WORKSPACE,
  conversation: null,
  person: null,
  worktree: null,
  allow: [],
  host_ports: [],
  repositories: [],
};

export function authorOf(principal: Principal): Author {
  if (principal === SERVER) return SYSTEM;
  const { name, kind, person } = principal;
  return person === null ? { name, kind } : { name, kind, person };
}

/** An agent is its name and its person: two people's agents may have the same name. */
export function sameAuthor(a: Author, b: Author): boolean {
  return a.name === b.name && a.kind === b.kind && a.person === b.person;
}

/** The author, or the person who answers for it. */
export function personOf({ name, person }: Author): string {
  return person ?? name;
}

/** A person, as an identity provider knows them. */
export const identity = z.object({ issuer: z.string(), subject: z.string() });
export type Identity = z.infer<typeof identity>;

export const tokenInfo = principal.extend({
  id: z.string(),
  issued_at: z.string(),
  expires_at: z.string().nullable(),
  /** Only a sign-in through the provider has one. */
  identity: identity.optional(),
  /** For a coding agent that runs in a rig, and calls from there. */
  inside: z.object({ rig: z.string(), slot: z.string(), backend: z.string() }).optional(),
});
export type TokenInfo = z.infer<typeof tokenInfo>;

export function describeAuthor({ name, kind, person }: Author): string {
  return kind === 'agent' && person ? `${name} (agent of ${person})` : name;
}

/** The agent that `describeAuthor` would show as that text. */
export function agentDescribedAs(text: string | undefined): { agent: string; person: string } | undefined {
  const [, agent, person] = /^(.+) \(agent of (.+)\)$/i.exec(text ?? '') ?? [];
  return agent && person ? { agent, person } : undefined;
}
