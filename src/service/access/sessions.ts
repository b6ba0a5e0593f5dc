import { randomBytes } from 'node:crypto';
import type { Access } from '../../actors/access/access.js';
import { OWNER } from '../../actors/access/owner.js';
import { agentIn } from '../../actors/agents/agent-inside.js';
import type { Clock } from '../../actors/host/clock.js';
import type { Vault } from '../../actors/host/vault.js';
import type { Rig } from '../../actors/rig/rig.js';
import { Outage } from '../../events/store/store.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { SERVER, type TokenInfo } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import { OneTimeCodes } from './one-time-codes.js';
import { CODE_PREFIX, SIGN_IN_PREFIX, type SignIns } from './sign-ins.js';

const TICKET_MS = 30_000;

/** A token, or a browser's sign-in, that was good when it was shown. */
export interface Session {
  token: string;
  /** Where the token was presented: the public address, or else the server's port. */
  place: string | undefined;
  caller: TokenInfo;
  endsAt: number | undefined;
  /** Only the process that made a plugin's token knows it. */
  ofPlugin?: true;
}

/** Lets a browser open a WebSocket without a token in its URL, and ends what a token has open when the token ends. */
export class Sessions {
  private readonly tickets: OneTimeCodes<Pick<Session, 'token' | 'place'>>;
  private readonly watchers = new Map<() => Promise<unknown>, (error: unknown) => unknown>();
  private readonly plugins = new Map<string, string>();
  private readonly insiders = new Map<string, TokenInfo>();
  private readonly clock: Clock;

  constructor(
    private readonly access: Access,
    private readonly signIns: SignIns,
    { vault, clock }: { vault: Vault; clock: Clock },
  ) {
    this.tickets = new OneTimeCodes({ vault, clock }, 'ticket', TICKET_MS);
    this.clock = clock;
  }

  async ofToken(token: string, place?: string): Promise<Session> {
    const plugin = this.plugins.get(token);
    if (plugin) return this.asPlugin(plugin, token, place);
    const insider = this.insiders.get(token);
    if (insider) return { token, place, caller: insider, endsAt: undefined };
    const signIn = token.startsWith(SIGN_IN_PREFIX) ? await this.signIns.find(token, place) : undefined;
    const caller = await (signIn ? this.access.authenticateId(signIn.tokenId) : this.access.authenticate(token));
    return { token, place, caller, endsAt: signIn?.expiresAt ?? (Date.parse(caller.expires_at ?? '') || undefined) };
  }

  /** A token that lasts as long as this process. */
  ofPlugin(name: string): string {
    const token = randomBytes(32).toString('base64url');
    this.plugins.set(token, name);
    return token;
  }

  /** A token of the coding agent in that rig, which only this process knows. */
  ofAgentIn(rig: Rig): Disposable & { token: string } {
    const token = randomBytes(32).toString('base64url');
    this.insiders.set(token, agentIn(rig));
    return { token, [Symbol.dispose]: () => void this.insiders.delete(token) };
  }

  /** The plugin whose token it is. */
  pluginOf(token: string | undefined): string | undefined {
    return this.plugins.get(token ?? '');
  }

  /** For a token that this server, or another of the same store, knows as that plugin's. */
  asPlugin(plugin: string, token: string, place: string | undefined): Session {
    const name = `plugin:${plugin}`;
    const caller = {
      ...SERVER,
      name,
      person: OWNER.name,
      id: name,
      issued_at: isoTime(this.clock.now()),
      expires_at: null,
    };
    return { token, place, caller, endsAt: undefined, ofPlugin: true };
  }

  /** Ends all the sockets and actions that tokens have open now. */
  endAll(error: unknown): void {
    for (const ended of this.watchers.values()) ended(error);
  }

  async issueTicket({ token, place }: Session): Promise<{ ticket: string; expires_at: string }> {
    const { code, expires_at } = await this.tickets.issue({ token, place });
    return { ticket: code, expires_at };
  }

  async ofTicket(ticket: string): Promise<Session> {
    const shown = await this.tickets.redeem(ticket);
    if (!shown) throw new RigyardError('unauthenticated', 'The ticket is used or expired. Get one from /v1/tickets.');
    return this.ofToken(shown.token, shown.place);
  }

  /** Calls back with the refusal once the token is revoked or expires. */
  watch({ token, place, endsAt, ofPlugin }: Session, ended: (error: unknown) => unknown): Disposable {
    // No token is revoked during an outage, but one may expire.
    const refused = (error: unknown): unknown =>
      error instanceof Outage && this.clock.now() < (endsAt ?? Infinity) ? undefined : ended(error);
    const check = async (): Promise<unknown> => ofPlugin ?? this.ofToken(token, place).then(() => {}, refused);
    const cancel = endsAt && this.clock.at(endsAt, () => void check());
    this.watchers.set(check, ended);
    void check();
    return {
      [Symbol.dispose]: () => {
        this.watchers.delete(check);
        if (cancel) cancel();
      },
    };
  }

  async revoke(session: Session, id: string): Promise<TokenInfo> {
    const revoked = await this.access.revoke(session.caller, id);
    await this.review();
    return revoked;
  }

  /** Takes a link's code, or a person's token. */
  async signIn(secret: string, place: string): Promise<{ token: string; expires_at: string }> {
    const shown = secret.startsWith(CODE_PREFIX) ? 'link' : 'token';
    const caller = await (shown === 'link'
      ? this.access.authenticateId(await this.signIns.redeem(secret))
      : this.access.authenticate(secret));
    const signIn = await this.signIns.begin(caller, place);
    // The sign-in is returned only once it is in the log.
    await this.access.send({ type: 'RecordSignIn', caller, shown });
    return signIn;
  }

  async signOut({ token, caller }: Session): Promise<void> {
    if (!token.startsWith(SIGN_IN_PREFIX)) throw invalid('This is a token, not a sign-in. To end it, revoke it.');
    await this.signIns.end(token);
    await this.review();
    await this.access.send({ type: 'SignOut', caller });
    // That may have revoked a sign-in through the provider.
    await this.review();
  }

  /** Ends what is open under a token that no longer holds. */
  async review(): Promise<void> {
    await Promise.all([...this.watchers.keys()].map((check) => check()));
  }
}
