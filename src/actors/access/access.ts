import { createHash, createHmac, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { ACCESS_STREAM_PREFIX } from '../../events/access.js';
import { type EventStore, retryOnConflict } from '../../events/store/store.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Identity, Principal, TokenInfo } from '../../protocol/principal.js';
import type { Membership } from '../../protocol/provider-sign-in.js';
import type { tokenRequest } from '../../protocol/requests.js';
import { isoTime } from '../../protocol/units.js';
import type { Clock } from '../host/clock.js';
import { newId } from '../host/ids.js';
import { type AccessCommand, decideAccess, outgrown, ownerTokenIn } from './decide.js';
import { evolveAccess, hasExpired, liveTokens, type TokenDirectory } from './evolve.js';
import type { ProviderPerson } from './person-names.js';
import { canManage } from './token-rules.js';

const sha256 = (token: string): string => createHash('sha256').update(token).digest('hex');

/** Issues, checks and revokes tokens. Only their hashes are stored. */
export class Access {
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly services: { store: EventStore; clock: Clock },
    private readonly directory: () => Promise<TokenDirectory>,
  ) {}

  async authenticate(token: string): Promise<TokenInfo> {
    return this.checked((await this.directory()).tokens[sha256(token)]?.info);
  }

  /** For a session that stands for the token of that id. */
  async authenticateId(id: string): Promise<TokenInfo> {
    return this.checked(Object.values((await this.directory()).tokens).find(({ info }) => info.id === id)?.info);
  }

  async live(): Promise<TokenInfo[]> {
    return liveTokens(await this.directory(), this.services.clock.now());
  }

  async list(caller: Principal): Promise<TokenInfo[]> {
    return (await this.live()).filter((token) => canManage(caller, token));
  }

  /** The owner's token is derived from the secret key, so each start can print it again without storing it. */
  async ownerToken(secretKey: Buffer): Promise<string> {
    const derive = (id: string): string =>
      `ry_${createHmac('sha256', secretKey).update(`owner:${id}`).digest('base64url')}`;
    const hashOf = (id: string): string => sha256(derive(id));
    const { after } = await this.send({ type: 'EnsureOwnerToken', newId: newId('tok'), hashOf });
    return derive(ownerTokenIn(after, hashOf)?.id ?? '');
  }

  async issue(caller: TokenInfo, request: z.output<typeof tokenRequest>): Promise<TokenInfo & { token: string }> {
    const token = `ry_${randomBytes(32).toString('base64url')}`;
    const hash = sha256(token);
    const { after } = await this.send({ type: 'IssueToken', caller, request, id: newId('tok'), hash });
    return { token, ...(after.tokens[hash]?.info as TokenInfo) };
  }

  async revoke(caller: Principal, id: string): Promise<TokenInfo> {
    const { before } = await this.send({ type: 'RevokeToken', caller, id });
    return Object.values(before.tokens).find(({ info }) => info.id === id)?.info as TokenInfo;
  }

  /** Records a sign-in through the identity provider. */
  async admit(person: ProviderPerson, membership: Membership, lifetimeMs: number): Promise<TokenInfo> {
    const id = newId('tok');
    const { after } = await this.send({ type: 'AdmitPerson', person, membership, id, lifetimeMs });
    return after.tokens[id]?.info as TokenInfo;
  }

  /** Revokes a person's sign-ins that give more than these memberships do. Returns whether there were any. */
  async confine(identity: Identity, memberships: readonly Membership[]): Promise<boolean> {
    const workspaces = new Set(outgrown(await this.live(), identity, memberships).map(({ workspace }) => workspace));
    for (const workspace of workspaces) await this.send({ type: 'RevokeOutgrown', identity, memberships, workspace });
    return workspaces.size > 0;
  }

  /** The directory is read first, so the append conflicts with anything that another server has stored since. */
  send(command: AccessCommand): Promise<{ before: TokenDirectory; after: TokenDirectory }> {
    const { store, clock } = this.services;
    return this.inTurn(retryOnConflict<{ before: TokenDirectory; after: TokenDirectory }>, async () => {
      const before = await this.directory();
      const now = clock.now();
      const { workspace, by, events } = decideAccess(before, command, now);
      if (events.length === 0) return { before, after: before };
      const stream = ACCESS_STREAM_PREFIX + workspace;
      const stamped = events.map((event) => ({ ...event, at: isoTime(now), by, workspace, conversation: null }));
      const stored = await store.append(stream, { version: before.versions[stream] ?? 0, epoch: 0 }, stamped);
      return { before, after: stored.reduce(evolveAccess, before) };
    });
  }

  private checked(info: TokenInfo | undefined): TokenInfo {
    if (info && !hasExpired(info, this.services.clock.now())) return info;
    const why = info ? `The token expired at ${info.expires_at}.` : 'The token is unknown, expired or revoked.';
    throw new RigyardError('unauthenticated', `${why} Ask an admin for a new one.`);
  }
}
