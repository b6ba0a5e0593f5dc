import { randomBytes } from 'node:crypto';
import type { Access } from '../actors/access.js';
import { OWNER } from '../actors/access-decider.js';
import type { Clock } from '../actors/ports.js';
import { RigyardError } from '../protocol/errors.js';
import { SERVER, type TokenInfo } from '../protocol/principal.js';
import { isoTime } from '../protocol/units.js';
import { CODE_PREFIX, SIGN_IN_PREFIX, type SignIns } from './sign-ins.js';

const TICKET_MS = 30_000;

/** A token, or a browser's sign-in, that was good when it was shown. */
export interface Session {
  token: string;
  /** The server's port on which it was shown. */
  port: number | undefined;
  caller: TokenInfo;
  endsAt: number | undefined;
}

/** Lets a browser open a WebSocket without a token in its URL, and ends what a token has open when the token ends. */
export class Sessions {
  private readonly tickets = new Map<string, Session>();
  private readonly watchers = new Map<() => Promise<unknown>, (error: unknown) => unknown>();
  private readonly plugins = new Map<string, TokenInfo>();
  private readonly access: Access;
  private readonly signIns: SignIns;
  private readonly clock: Clock;

  constructor(access: Access, signIns: SignIns, clock: Clock) {
    this.access = access;
    this.signIns = signIns;
    this.clock = clock;
  }

  async ofToken(token: string, port?: number): Promise<Session> {
    const plugin = this.plugins.get(token);
    if (plugin) return { token, port, caller: plugin, endsAt: undefined };
    const signIn = token.startsWith(SIGN_IN_PREFIX) ? await this.signIns.find(token, port) : undefined;
    const caller = await (signIn ? this.access.authenticateId(signIn.tokenId) : this.access.authenticate(token));
    return { token, port, caller, endsAt: signIn?.expiresAt ?? (Date.parse(caller.expires_at ?? '') || undefined) };
  }

  /** A token that lasts as long as this process. */
  ofPlugin(name: string): string {
    const token = randomBytes(32).toString('base64url');
    const caller = { ...SERVER, name: `plugin:${name}`, person: OWNER.name };
    this.plugins.set(token, { ...caller, id: caller.name, issued_at: isoTime(this.clock.now()), expires_at: null });
    return token;
  }

  isOfPlugin(token: string | undefined): boolean {
    return token !== undefined && this.plugins.has(token);
  }

  /** Ends all that tokens have open, but for what is opened afterwards. */
  endAll(error: unknown): void {
    for (const ended of this.watchers.values()) ended(error);
  }

  issueTicket(session: Session): { ticket: string; expires_at: string } {
    const ticket = randomBytes(32).toString('base64url');
    const expiresAt = this.clock.now() + TICKET_MS;
    this.tickets.set(ticket, session);
    this.clock.at(expiresAt, () => this.tickets.delete(ticket));
    return { ticket, expires_at: isoTime(expiresAt) };
  }

  ofTicket(ticket: string): Promise<Session> {
    const session = this.tickets.get(ticket);
    this.tickets.delete(ticket);
    if (!session) throw new RigyardError('unauthenticated', 'The ticket is used or expired. Get one from /v1/tickets.');
    return this.ofToken(session.token, session.port);
  }

  /** Calls back with the refusal once the token is revoked or expires. */
  watch({ token, port, endsAt }: Session, ended: (error: unknown) => unknown): Disposable {
    const check = (): Promise<unknown> => this.ofToken(token, port).then(() => {}, ended);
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
  async signIn(secret: string, port: number): Promise<{ token: string; expires_at: string }> {
    const caller = await (secret.startsWith(CODE_PREFIX)
      ? this.access.authenticateId(this.signIns.redeem(secret))
      : this.access.authenticate(secret));
    return this.signIns.begin(caller, port);
  }

  async signOut({ token }: Session): Promise<void> {
    if (!token.startsWith(SIGN_IN_PREFIX))
      throw new RigyardError('invalid', 'This is a token, not a sign-in. To end it, revoke it.');
    await this.signIns.end(token);
    await this.review();
  }

  private async review(): Promise<void> {
    await Promise.all([...this.watchers.keys()].map((check) => check()));
  }
}
