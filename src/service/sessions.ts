import { randomBytes } from 'node:crypto';
import type { Access } from '../actors/access.js';
import type { Clock } from '../actors/ports.js';
import { RigyardError } from '../protocol/errors.js';
import type { TokenInfo } from '../protocol/principal.js';
import { isoTime } from '../protocol/units.js';

const TICKET_MS = 30_000;

/** A token that was good when it was shown. */
export interface Session {
  token: string;
  caller: TokenInfo;
}

/** Lets a browser open a WebSocket without a token in its URL, and ends what a token has open when the token ends. */
export class Sessions {
  private readonly tickets = new Map<string, string>();
  private readonly watchers = new Set<() => Promise<unknown>>();
  private readonly access: Access;
  private readonly clock: Clock;

  constructor(access: Access, clock: Clock) {
    this.access = access;
    this.clock = clock;
  }

  async ofToken(token: string): Promise<Session> {
    return { token, caller: await this.access.authenticate(token) };
  }

  issueTicket({ token }: Session): { ticket: string; expires_at: string } {
    const ticket = randomBytes(32).toString('base64url');
    const expiresAt = this.clock.now() + TICKET_MS;
    this.tickets.set(ticket, token);
    this.clock.at(expiresAt, () => this.tickets.delete(ticket));
    return { ticket, expires_at: isoTime(expiresAt) };
  }

  ofTicket(ticket: string): Promise<Session> {
    const token = this.tickets.get(ticket);
    this.tickets.delete(ticket);
    if (!token) throw new RigyardError('unauthenticated', 'The ticket is used or expired. Get one from /v1/tickets.');
    return this.ofToken(token);
  }

  /** Calls back with the refusal once the token is revoked or expires. */
  watch({ token, caller }: Session, ended: (error: unknown) => unknown): Disposable {
    const check = (): Promise<unknown> => this.access.authenticate(token).then(() => {}, ended);
    const cancel = caller.expires_at && this.clock.at(Date.parse(caller.expires_at), () => void check());
    this.watchers.add(check);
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
    await Promise.all([...this.watchers].map((check) => check()));
    return revoked;
  }
}
