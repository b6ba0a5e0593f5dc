import type { AccessEvent } from '../../events/access.js';
import { type Identity, type Principal, ranksAtLeast, type TokenInfo } from '../../protocol/principal.js';
import type { Membership } from '../../protocol/provider-sign-in.js';
import { sameIdentity } from './person-names.js';

/** Of one person in one workspace. */
const MAX_SIGN_INS = 20;

export function principalOf(name: string, { workspace, role }: Membership): Principal {
  return {
    name,
    kind: 'person',
    role,
    workspace,
    conversation: null,
    person: null,
    worktree: null,
    allow: [],
    host_ports: [],
    repositories: [],
  };
}

export function revocationOf({ id, name }: TokenInfo): AccessEvent {
  return { type: 'TokenRevoked', data: { token_id: id, name } };
}

/** Their sign-ins that give more than their groups now do. */
export function outgrown(live: readonly TokenInfo[], identity: Identity, now: readonly Membership[]): TokenInfo[] {
  return live.filter(
    (token) =>
      sameIdentity(token.identity, identity) &&
      !now.some(({ workspace, role }) => workspace === token.workspace && ranksAtLeast(role, token.role)),
  );
}

/** Their oldest sign-ins, which make room for one more. */
export function displaced(live: readonly TokenInfo[], identity: Identity, workspace: string): TokenInfo[] {
  return live
    .filter((token) => token.workspace === workspace && sameIdentity(token.identity, identity))
    .sort((a, b) => b.issued_at.localeCompare(a.issued_at))
    .slice(MAX_SIGN_INS - 1);
}
