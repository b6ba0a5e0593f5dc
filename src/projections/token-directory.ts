import type { TokenDirectory } from '../actors/access/access.js';
import { type AgentNameUse, firstUseOf } from '../actors/access/agent-names.js';
import type { NameUse } from '../actors/access/person-names.js';
import { ACCESS_STREAM_PREFIX, type AccessEvent } from '../events/access.js';
import { type Damage, isDamage, mayHaveBeen } from '../events/store/damage.js';
import type { StoredEvent } from '../events/store/store.js';
import type { Projection } from './projector.js';

function namesAfter(names: NameUse[], event: AccessEvent): NameUse[] {
  if (event.type !== 'TokenIssued' && event.type !== 'PersonSignedIn') return names;
  const { workspace, ...principal } = event.data.principal;
  const name = principal.person ?? principal.name;
  if (names.some((use) => use.workspace === workspace && use.name === name)) return names;
  return [...names, { workspace, name, identity: event.type === 'PersonSignedIn' ? event.data.identity : null }];
}

function agentsAfter(agents: AgentNameUse[], event: AccessEvent): AgentNameUse[] {
  if (event.type !== 'TokenIssued' || firstUseOf(event.data.principal, agents)) return agents;
  const { workspace, name, person } = event.data.principal;
  return person === null ? agents : [...agents, { workspace, name, person }];
}

/** A revocation must not be undone by damage. Unless what is left names its token, it may have been of any in the workspace. */
function tokensAfterDamage({ tokens }: TokenDirectory, event: StoredEvent<Damage>): TokenDirectory['tokens'] {
  if (!mayHaveBeen(event, 'TokenRevoked')) return tokens;
  const entries = Object.entries(tokens);
  const { named } = event.data;
  const isKnown = entries.some(([, { info }]) => info.id === named);
  return Object.fromEntries(
    entries.filter(([, { info, parentId }]) =>
      isKnown ? info.id !== named && parentId !== named : info.workspace !== event.workspace,
    ),
  );
}

export const tokenDirectory: Projection<TokenDirectory> = {
  name: 'token-directory.3',
  initial: { tokens: {}, names: [], agents: [], versions: {} },
  apply(directory, stored) {
    if (!stored.stream.startsWith(ACCESS_STREAM_PREFIX)) return directory;
    const versions = { ...directory.versions, [stored.stream]: stored.version };
    if (isDamage(stored)) return { ...directory, tokens: tokensAfterDamage(directory, stored), versions };
    const event = stored as StoredEvent<AccessEvent>;
    const revoked = event.type === 'TokenRevoked' ? event.data.token_id : undefined;
    const tokens = Object.fromEntries(
      Object.entries(directory.tokens).filter(
        ([, { info, parentId }]) =>
          info.id !== revoked && parentId !== revoked && (info.expires_at ?? event.at) >= event.at,
      ),
    );
    if (event.type === 'TokenIssued') {
      const { token_id, token_sha256, principal, expires_at, parent_id } = event.data;
      tokens[token_sha256] = {
        info: { id: token_id, ...principal, issued_at: event.at, expires_at },
        parentId: parent_id,
      };
    }
    if (event.type === 'PersonSignedIn') {
      const { token_id: id, principal, expires_at, identity } = event.data;
      tokens[id] = { info: { id, ...principal, issued_at: event.at, expires_at, identity }, parentId: null };
    }
    const names = namesAfter(directory.names, event);
    return { tokens, names, agents: agentsAfter(directory.agents, event), versions };
  },
};
