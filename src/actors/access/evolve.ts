import type { AccessEvent } from '../../events/access.js';
import { type Damage, mayHaveBeen } from '../../events/store/damage.js';
import type { Stamp, StoredEvent } from '../../events/store/store.js';
import type { TokenInfo } from '../../protocol/principal.js';
import { type AgentNameUse, firstUseOf } from './agent-names.js';
import type { NameUse } from './person-names.js';

/** The tokens that have not been revoked, and the names that have been used, in all workspaces. */
export interface TokenDirectory {
  /** A token is under its hash, and a sign-in through the identity provider under its id. */
  tokens: Record<string, { info: TokenInfo; parentId: string | null }>;
  names: NameUse[];
  agents: AgentNameUse[];
  /** The version of each workspace's access stream. */
  versions: Record<string, number>;
}

type Grant = Extract<AccessEvent, { type: 'TokenIssued' | 'PersonSignedIn' }>;

export const NO_TOKENS: TokenDirectory = { tokens: {}, names: [], agents: [], versions: {} };

export function hasExpired({ expires_at }: TokenInfo, now: number): boolean {
  return expires_at !== null && Date.parse(expires_at) <= now;
}

export function liveTokens({ tokens }: TokenDirectory, now: number): TokenInfo[] {
  return Object.values(tokens).flatMap(({ info }) => (hasExpired(info, now) ? [] : [info]));
}

export function evolveAccess(before: TokenDirectory, stored: StoredEvent): TokenDirectory {
  const directory = { ...before, versions: { ...before.versions, [stored.stream]: stored.version } };
  const event = stored as StoredEvent<AccessEvent | Damage>;
  const without = (isGone: (info: TokenInfo, parentId: string | null) => boolean): TokenDirectory['tokens'] =>
    Object.fromEntries(Object.entries(before.tokens).filter(([, { info, parentId }]) => !isGone(info, parentId)));
  const withoutToken = (id: string | null): TokenDirectory['tokens'] =>
    without((info, parentId) => info.id === id || parentId === id);
  switch (event.type) {
    case 'TokenIssued':
    case 'PersonSignedIn': {
      const unexpired = without(({ expires_at }) => expires_at !== null && expires_at < event.at);
      const tokens = { ...unexpired, ...entryOf(event) };
      return { ...directory, tokens, names: namesAfter(before, event), agents: agentsAfter(before, event) };
    }
    case 'TokenRevoked':
      return { ...directory, tokens: withoutToken(event.data.token_id) };
    case 'EventDamaged': {
      // Damage must not undo a revocation. Unless it still names its token, it may have been of any in the workspace.
      if (!mayHaveBeen(event, 'TokenRevoked')) return directory;
      const { named } = event.data;
      const isKnown = Object.values(before.tokens).some(({ info }) => info.id === named);
      const tokens = isKnown ? withoutToken(named) : without(({ workspace }) => workspace === stored.workspace);
      return { ...directory, tokens };
    }
    default:
      return directory;
  }
}

function entryOf(event: Grant & Stamp): TokenDirectory['tokens'] {
  const { token_id: id, principal, expires_at } = event.data;
  const info = { id, ...principal, issued_at: event.at, expires_at };
  return event.type === 'TokenIssued'
    ? { [event.data.token_sha256]: { info, parentId: event.data.parent_id } }
    : { [id]: { info: { ...info, identity: event.data.identity }, parentId: null } };
}

function namesAfter({ names }: TokenDirectory, event: Grant): NameUse[] {
  const { workspace, ...principal } = event.data.principal;
  const name = principal.person ?? principal.name;
  if (names.some((use) => use.workspace === workspace && use.name === name)) return names;
  return [...names, { workspace, name, identity: event.type === 'PersonSignedIn' ? event.data.identity : null }];
}

function agentsAfter({ agents }: TokenDirectory, { data: { principal } }: Grant): AgentNameUse[] {
  const { workspace, name, person } = principal;
  return person === null || firstUseOf(principal, agents) ? agents : [...agents, { workspace, name, person }];
}
