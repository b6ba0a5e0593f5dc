import { createHash, createHmac, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { ACCESS_STREAM_PREFIX, type AccessEvent } from '../../events/access.js';
import { type EventStore, uncontested } from '../../events/store/store.js';
import { RigyardError } from '../../protocol/errors.js';
import {
  type Author,
  authorOf,
  type Identity,
  type Principal,
  SYSTEM,
  type TokenInfo,
} from '../../protocol/principal.js';
import type { Membership } from '../../protocol/provider-sign-in.js';
import type { tokenRequest } from '../../protocol/requests.js';
import { may } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { canManage, decideToken, OWNER } from './decide.js';
import { type AgentNameUse, firstUseOf, requireHonestName } from './agent-names.js';
import { newId } from '../host/ids.js';
import { type NameUse, type ProviderPerson, nameFor, requireUnclaimed } from './person-names.js';
import type { Clock } from '../host/machine.js';
import { displaced, outgrown, principalOf, revocationOf } from './sign-ins.js';

/** The tokens that have not been revoked, by their hash (a sign-in by its id), and the version of each workspace's stream. */
export interface TokenDirectory {
  tokens: Record<string, { info: TokenInfo; parentId: string | null }>;
  names: NameUse[];
  agents: AgentNameUse[];
  versions: Record<string, number>;
}

const sha256 = (token: string): string => createHash('sha256').update(token).digest('hex');

/** Issues, checks and revokes tokens. Only their hashes are stored. */
export class Access {
  private readonly turns = pLimit(1);
  private readonly store: EventStore;
  private readonly clock: Clock;
  private readonly directory: () => Promise<TokenDirectory>;

  constructor(store: EventStore, clock: Clock, directory: () => Promise<TokenDirectory>) {
    this.store = store;
    this.clock = clock;
    this.directory = directory;
  }

  async authenticate(token: string): Promise<TokenInfo> {
    return this.checked((await this.directory()).tokens[sha256(token)]?.info);
  }

  /** For a session that stands for the token of that id. */
  async authenticateId(id: string): Promise<TokenInfo> {
    return this.checked(Object.values((await this.directory()).tokens).find(({ info }) => info.id === id)?.info);
  }

  private checked(info: TokenInfo | undefined): TokenInfo {
    if (!info)
      throw new RigyardError(
        'unauthenticated',
        'The token is unknown, expired or revoked. Ask an admin for a new one.',
      );
    if (this.expired(info))
      throw new RigyardError('unauthenticated', `The token expired at ${info.expires_at}. Ask an admin for a new one.`);
    return info;
  }

  /** The owner's token follows from the secret key, so every start can tell it again without storing it. */
  ownerToken(secretKey: Buffer): Promise<string> {
    const derive = (id: string): string =>
      `ry_${createHmac('sha256', secretKey).update(`owner:${id}`).digest('base64url')}`;
    return this.inTurn(async (directory) => {
      const stale: AccessEvent[] = [];
      for (const [hash, { info }] of Object.entries(directory.tokens)) {
        if (info.role !== 'owner') continue;
        if (sha256(derive(info.id)) === hash) return derive(info.id);
        stale.push(revocationOf(info));
      }
      const token_id = newId('tok');
      const data = {
        token_id,
        token_sha256: sha256(derive(token_id)),
        principal: OWNER,
        expires_at: null,
        parent_id: null,
      };
      await this.append(directory, OWNER.workspace, SYSTEM, ...stale, { type: 'TokenIssued', data });
      return derive(token_id);
    });
  }

  issue(caller: TokenInfo, request: z.output<typeof tokenRequest>): Promise<TokenInfo & { token: string }> {
    return this.inTurn(async (directory) => {
      const workspace = request.workspace ?? caller.workspace;
      const principal = decideToken(
        caller,
        request,
        (await this.live()).filter((other) => other.workspace === workspace),
      );
      requireUnclaimed(principal, directory.names);
      requireHonestName(principal, directory.names);
      const first = principal.kind === 'agent' ? firstUseOf(principal, directory.agents) : undefined;
      if (first && first.person !== principal.person) principal.shares_name = true;
      const ends = [request.expires_in ? isoTime(this.clock.now() + request.expires_in) : null, caller.expires_at];
      const token = `ry_${randomBytes(32).toString('base64url')}`;
      const data = {
        token_id: newId('tok'),
        token_sha256: sha256(token),
        principal,
        expires_at: ends.filter((end) => end !== null).sort()[0] ?? null,
        parent_id: may(caller, 'make_tokens') ? null : caller.id,
      };
      const issued_at = await this.append(directory, workspace, authorOf(caller), { type: 'TokenIssued', data });
      return { token, id: data.token_id, ...principal, issued_at, expires_at: data.expires_at };
    });
  }

  /** Records a sign-in through the identity provider. */
  admit(person: ProviderPerson, membership: Membership, lifetimeMs: number): Promise<TokenInfo> {
    return this.inTurn(async (directory) => {
      const { identity, claimed } = person;
      const { workspace } = membership;
      const live = await this.live();
      const principal = principalOf(nameFor(person, workspace, directory.names, live), membership);
      const id = newId('tok');
      const expires_at = isoTime(this.clock.now() + lifetimeMs);
      const data = { token_id: id, principal, identity, claimed_name: claimed, expires_at };
      const events: AccessEvent[] = displaced(live, identity, workspace).map(revocationOf);
      events.push({ type: 'PersonSignedIn', data });
      const issued_at = await this.append(directory, workspace, authorOf(principal), ...events);
      return { id, ...principal, issued_at, expires_at, identity };
    });
  }

  /** Records that a person has signed in to the console, or out. */
  async note(caller: TokenInfo, event: Extract<AccessEvent, { type: 'SignedIn' | 'SignedOut' }>): Promise<void> {
    await this.inTurn((directory) => this.append(directory, caller.workspace, authorOf(caller), event));
  }

  /** Revokes a person's sign-ins that give more than these, and tells whether there were any. */
  async confine(identity: Identity, memberships: readonly Membership[]): Promise<boolean> {
    const excess = async (): Promise<TokenInfo[]> => outgrown(await this.live(), identity, memberships);
    const workspaces = new Set((await excess()).map(({ workspace }) => workspace));
    for (const workspace of workspaces) {
      await this.inTurn(async (directory) => {
        const events = (await excess()).filter((token) => token.workspace === workspace).map(revocationOf);
        if (events.length > 0) await this.append(directory, workspace, SYSTEM, ...events);
      });
    }
    return workspaces.size > 0;
  }

  /** A sign-in through the provider ends when its person signs out, unless their agents' tokens would end with it. */
  async retire(caller: TokenInfo): Promise<void> {
    if (!caller.identity) return;
    await this.inTurn(async (directory) => {
      const needed = Object.values(directory.tokens).some(
        ({ info, parentId }) => parentId === caller.id && !this.expired(info),
      );
      if (!needed && caller.id in directory.tokens)
        await this.append(directory, caller.workspace, authorOf(caller), revocationOf(caller));
    });
  }

  async list(caller: Principal): Promise<TokenInfo[]> {
    return (await this.live()).filter((token) => canManage(caller, token));
  }

  revoke(caller: Principal, id: string): Promise<TokenInfo> {
    return this.inTurn(async (directory) => {
      const token = (await this.list(caller)).find((each) => each.id === id);
      if (!token)
        throw new RigyardError(
          'not_found',
          'There is no such token among those that you can revoke. `rigyard token ls` lists them.',
        );
      await this.append(directory, token.workspace, authorOf(caller), revocationOf(token));
      return token;
    });
  }

  private expired({ expires_at }: TokenInfo): boolean {
    return expires_at !== null && Date.parse(expires_at) <= this.clock.now();
  }

  async live(): Promise<TokenInfo[]> {
    return this.liveIn(await this.directory());
  }

  liveIn({ tokens }: TokenDirectory): TokenInfo[] {
    return Object.values(tokens).flatMap(({ info }) => (this.expired(info) ? [] : [info]));
  }

  /** The directory is read first, so an append conflicts with whatever another server has stored since. */
  private inTurn<T>(work: (directory: TokenDirectory) => Promise<T>): Promise<T> {
    return this.turns(() => uncontested(async () => work(await this.directory())));
  }

  private async append(
    { versions }: TokenDirectory,
    workspace: string,
    by: Author,
    ...events: AccessEvent[]
  ): Promise<string> {
    const stream = ACCESS_STREAM_PREFIX + workspace;
    const at = isoTime(this.clock.now());
    const stamped = events.map((event) => ({ ...event, at, by, workspace, conversation: null }));
    await this.store.append(stream, { version: versions[stream] ?? 0, epoch: 0 }, stamped);
    return at;
  }
}
