import { createHash, randomBytes } from 'node:crypto';
import type { Clock } from '../../actors/host/clock.js';
import type { Vault } from '../../actors/host/vault.js';
import { RigyardError } from '../../protocol/errors.js';
import type { TokenInfo } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { OneTimeCodes } from './one-time-codes.js';

export const SIGN_IN_PREFIX = 'rys_';
export const CODE_PREFIX = 'ryc_';
const CODE_MS = 5 * 60_000;
const SIGN_IN_MS = 7 * 86_400_000;
const MAX_SIGN_INS = 1000;
const IN_VAULT = 'sign-in:';

interface SignIn {
  tokenId: string;
  expiresAt: number;
  /** The public address, or else the port. Once a server has left a port, a guest's page there could read what the console stored. */
  place: string;
}

const nameOf = (secret: string): string => IN_VAULT + createHash('sha256').update(secret).digest('hex');

/** What a browser keeps in place of a person's token. Each stands for that token, and ends with it or after a week. */
export class SignIns {
  private readonly codes: OneTimeCodes<string>;

  constructor(
    private readonly vault: Vault,
    private readonly clock: Clock,
  ) {
    this.codes = new OneTimeCodes({ vault, clock }, 'link', CODE_MS);
  }

  /** For a link that signs in once. */
  issueCode(caller: TokenInfo): Promise<{ code: string; expires_at: string }> {
    requireRight(caller, 'use_console');
    return this.codes.issue(caller.id, CODE_PREFIX);
  }

  /** Returns the id of the token that the code stands for. */
  async redeem(code: string): Promise<string> {
    const tokenId = await this.codes.redeem(code);
    if (tokenId) return tokenId;
    throw new RigyardError('unauthenticated', 'This link is used or expired. Run `rigyard console` for another.');
  }

  async begin(caller: TokenInfo, place: string): Promise<{ token: string; expires_at: string }> {
    requireRight(caller, 'use_console');
    await this.tidy(caller.id);
    const token = SIGN_IN_PREFIX + randomBytes(32).toString('base64url');
    const expiresAt = Math.min(this.clock.now() + SIGN_IN_MS, Date.parse(caller.expires_at ?? '') || Infinity);
    await this.vault.put(nameOf(token), JSON.stringify({ tokenId: caller.id, expiresAt, place } satisfies SignIn));
    return { token, expires_at: isoTime(expiresAt) };
  }

  async find(token: string, place: string | undefined): Promise<SignIn> {
    const found = await this.read(nameOf(token));
    if (found && found.expiresAt > this.clock.now() && found.place === place) return found;
    throw new RigyardError('unauthenticated', 'You are signed out. Run `rigyard console` to sign in.');
  }

  end(token: string): Promise<void> {
    return this.vault.remove(nameOf(token));
  }

  private async read(name: string): Promise<SignIn | undefined> {
    const text = await this.vault.get(name);
    return text === undefined ? undefined : JSON.parse(text);
  }

  private async tidy(tokenId: string): Promise<void> {
    let own = 0;
    for (const name of await this.vault.names(IN_VAULT)) {
      const found = await this.read(name);
      if (!found || found.expiresAt <= this.clock.now()) await this.vault.remove(name);
      else if (found.tokenId === tokenId) own++;
    }
    if (own >= MAX_SIGN_INS)
      throw new RigyardError(
        'busy',
        `This token is signed in to the console ${own} times, which is the limit. Use a new token.`,
      );
  }
}
