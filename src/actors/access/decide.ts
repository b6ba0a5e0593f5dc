import type { z } from 'zod';
import type { AccessEvent } from '../../events/access.js';
import { RigyardError } from '../../protocol/errors.js';
import {
  type Author,
  authorOf,
  type Identity,
  type Principal,
  ranksAtLeast,
  SYSTEM,
  type TokenInfo,
} from '../../protocol/principal.js';
import type { Membership } from '../../protocol/provider-sign-in.js';
import type { tokenRequest } from '../../protocol/requests.js';
import { may } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { type CommandOf, deciderOf } from '../commands.js';
import { firstUseOf, requireHonestName } from './agent-names.js';
import { hasExpired, liveTokens, type TokenDirectory } from './evolve.js';
import { OWNER, personPrincipal } from './owner.js';
import { nameFor, type ProviderPerson, requireUnclaimed, sameIdentity } from './person-names.js';
import { canManage, principalOfToken } from './token-rules.js';

/** For one person in one workspace. A further sign-in through the provider ends their oldest. */
const MAX_SIGN_INS = 20;

/** Events for the access stream of one workspace. */
export interface AccessDecision {
  workspace: string;
  by: Author;
  events: AccessEvent[];
}

type HashOf = (tokenId: string) => string;

function revocationOf({ id, name }: TokenInfo): AccessEvent {
  return { type: 'TokenRevoked', data: { token_id: id, name } };
}

/** The owner's token that the present secret key gives. */
export function ownerTokenIn({ tokens }: TokenDirectory, hashOf: HashOf): TokenInfo | undefined {
  return Object.entries(tokens).find(([hash, { info }]) => info.role === 'owner' && hashOf(info.id) === hash)?.[1].info;
}

/** A person's sign-ins that give more than their groups now do. */
export function outgrown(
  live: readonly TokenInfo[],
  identity: Identity,
  memberships: readonly Membership[],
): TokenInfo[] {
  const isGiven = (token: TokenInfo): boolean =>
    memberships.some(({ workspace, role }) => workspace === token.workspace && ranksAtLeast(role, token.role));
  return live.filter((token) => sameIdentity(token.identity, identity) && !isGiven(token));
}

export const accessDeciders = {
  /** The owner's tokens from an earlier secret key are revoked. */
  EnsureOwnerToken(directory: TokenDirectory, { newId, hashOf }: { newId: string; hashOf: HashOf }): AccessDecision {
    const scope = { workspace: OWNER.workspace, by: SYSTEM };
    if (ownerTokenIn(directory, hashOf)) return { ...scope, events: [] };
    const stale = Object.values(directory.tokens).flatMap(({ info }) =>
      info.role === 'owner' ? revocationOf(info) : [],
    );
    const data = { token_id: newId, token_sha256: hashOf(newId), principal: OWNER, expires_at: null, parent_id: null };
    return { ...scope, events: [...stale, { type: 'TokenIssued', data }] };
  },

  IssueToken(
    directory: TokenDirectory,
    {
      caller,
      request,
      id,
      hash,
    }: { caller: TokenInfo; request: z.output<typeof tokenRequest>; id: string; hash: string },
    now: number,
  ): AccessDecision {
    const workspace = request.workspace ?? caller.workspace;
    const others = liveTokens(directory, now).filter((other) => other.workspace === workspace);
    const principal = principalOfToken(caller, request, others);
    requireUnclaimed(principal, directory.names);
    requireHonestName(principal, directory.names);
    const first = principal.kind === 'agent' ? firstUseOf(principal, directory.agents) : undefined;
    if (first && first.person !== principal.person) principal.shares_name = true;
    // No token outlasts the token that made it.
    const ends = [request.expires_in ? isoTime(now + request.expires_in) : null, caller.expires_at];
    const expires_at = ends.filter((end) => end !== null).sort()[0] ?? null;
    const parent_id = may(caller, 'make_tokens') ? null : caller.id;
    const data = { token_id: id, token_sha256: hash, principal, expires_at, parent_id };
    return { workspace, by: authorOf(caller), events: [{ type: 'TokenIssued', data }] };
  },

  RevokeToken(
    directory: TokenDirectory,
    { caller, id }: { caller: Principal; id: string },
    now: number,
  ): AccessDecision {
    const token = liveTokens(directory, now).find((each) => each.id === id && canManage(caller, each));
    if (token) return { workspace: token.workspace, by: authorOf(caller), events: [revocationOf(token)] };
    throw new RigyardError(
      'not_found',
      'There is no such token among those that you can revoke. `rigyard token ls` lists them.',
    );
  },

  AdmitPerson(
    directory: TokenDirectory,
    {
      person,
      membership,
      id,
      lifetimeMs,
    }: { person: ProviderPerson; membership: Membership; id: string; lifetimeMs: number },
    now: number,
  ): AccessDecision {
    const { identity, claimed } = person;
    const { workspace } = membership;
    const live = liveTokens(directory, now);
    const principal = personPrincipal(nameFor(person, workspace, directory.names, live), membership);
    const oldest = live
      .filter((token) => token.workspace === workspace && sameIdentity(token.identity, identity))
      .sort((a, b) => b.issued_at.localeCompare(a.issued_at))
      .slice(MAX_SIGN_INS - 1);
    const data = { token_id: id, principal, identity, claimed_name: claimed, expires_at: isoTime(now + lifetimeMs) };
    return {
      workspace,
      by: authorOf(principal),
      events: [...oldest.map(revocationOf), { type: 'PersonSignedIn', data }],
    };
  },

  RevokeOutgrown(
    directory: TokenDirectory,
    { identity, memberships, workspace }: { identity: Identity; memberships: readonly Membership[]; workspace: string },
    now: number,
  ): AccessDecision {
    const tokens = outgrown(liveTokens(directory, now), identity, memberships);
    return { workspace, by: SYSTEM, events: tokens.filter((each) => each.workspace === workspace).map(revocationOf) };
  },

  RecordSignIn(_: TokenDirectory, { caller, shown }: { caller: TokenInfo; shown: 'token' | 'link' }): AccessDecision {
    const events: AccessEvent[] = [{ type: 'SignedIn', data: { token_id: caller.id, shown } }];
    return { workspace: caller.workspace, by: authorOf(caller), events };
  },

  /** A sign-in through the provider is revoked as well, unless the tokens of the person's agents would end with it. */
  SignOut({ tokens }: TokenDirectory, { caller }: { caller: TokenInfo }, now: number): AccessDecision {
    const isNeeded = Object.values(tokens).some(
      ({ info, parentId }) => parentId === caller.id && !hasExpired(info, now),
    );
    const events: AccessEvent[] = [{ type: 'SignedOut', data: { token_id: caller.id } }];
    if (caller.identity && caller.id in tokens && !isNeeded) events.push(revocationOf(caller));
    return { workspace: caller.workspace, by: authorOf(caller), events };
  },
};

export type AccessCommand = CommandOf<typeof accessDeciders>;

export const decideAccess = deciderOf<TokenDirectory, AccessDecision, typeof accessDeciders>(accessDeciders);
