import { createHash, createHmac, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { ACCESS_STREAM_PREFIX, type AccessEvent } from '../events/access-events.js';
import { type EventStore, uncontested } from '../events/store.js';
import { RigyardError } from '../protocol/errors.js';
import { type Author, authorOf, type Principal, SYSTEM, type TokenInfo } from '../protocol/principal.js';
import type { tokenRequest } from '../protocol/requests.js';
import { isoTime } from '../protocol/units.js';
import { canManage, decideToken, OWNER } from './access-decider.js';
import { newId } from './ids.js';
import { isAdmin } from './permissions.js';
import type { Clock } from './ports.js';

/** The tokens that have not been revoked, by their hash, and the version of each workspace's stream. */
export interface TokenDirectory {
  tokens: Record<string, { info: TokenInfo; parentId: string | null }>;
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
        stale.push({ type: 'TokenRevoked', data: { token_id: info.id, name: info.name } });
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
      const ends = [request.expires_in ? isoTime(this.clock.now() + request.expires_in) : null, caller.expires_at];
      const token = `ry_${randomBytes(32).toString('base64url')}`;
      const data = {
        token_id: newId('tok'),
        token_sha256: sha256(token),
        principal,
        expires_at: ends.filter((end) => end !== null).sort()[0] ?? null,
        parent_id: isAdmin(caller) ? null : caller.id,
      };
      const issued_at = await this.append(directory, workspace, authorOf(caller), { type: 'TokenIssued', data });
      return { token, id: data.token_id, ...principal, issued_at, expires_at: data.expires_at };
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
      await this.append(directory, token.workspace, authorOf(caller), {
        type: 'TokenRevoked',
        data: { token_id: id, name: token.name },
      });
      return token;
    });
  }

  private expired({ expires_at }: TokenInfo): boolean {
    return expires_at !== null && Date.parse(expires_at) <= this.clock.now();
  }

  async live(): Promise<TokenInfo[]> {
    return Object.values((await this.directory()).tokens).flatMap(({ info }) => (this.expired(info) ? [] : [info]));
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
