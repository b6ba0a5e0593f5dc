import { createHmac, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { Access } from '../../actors/access/access.js';
import {
  type GroupMapping,
  hasAllClaims,
  membershipsOf,
  newcomerOf,
  noGroupRefusal,
} from '../../actors/access/group-mapping.js';
import type { IdentityProvider, SignInAttempt } from '../../actors/access/identity-provider.js';
import type { ProviderPerson } from '../../actors/access/person-names.js';
import type { Clock } from '../../actors/host/clock.js';
import type { Vault } from '../../actors/host/vault.js';
import { forbidden, RigyardError } from '../../protocol/errors.js';
import {
  type Admitted,
  type Membership,
  type ProviderOffer,
  RETURN_PAGE,
  type StartedAttempt,
  type WorkspaceChoice,
} from '../../protocol/provider-sign-in.js';
import type { Egress } from '../egress/egress.js';
import { OneTimeCodes } from './one-time-codes.js';
import type { Sessions } from './sessions.js';
import type { SignIns } from './sign-ins.js';

const ATTEMPT_MS = 15 * 60_000;
const CHOICE_MS = 5 * 60_000;
/** Anyone can bring an answer, and each costs a call to the provider. */
const MAX_EXCHANGES = 16;
const MAX_WAITING = 256;

export interface ProviderSetup {
  provider: IdentityProvider;
  name: string;
  mapping: GroupMapping;
  lifetimeMs: number;
  secretKey: Buffer;
}

interface Parts {
  core: { vault: Vault; clock: Clock };
  access: Access;
  signIns: SignIns;
  sessions: Sessions;
  egress: Egress;
}

/** The console's address, and where a browser's sign-in holds. */
interface Site {
  consoleUrl: string;
  place: string;
}

/**
 * Signs people in through an identity provider. Nothing is stored until the provider has answered: the browser's tab
 * holds the attempt, from which any server with the secret key derives the state, the nonce and the PKCE verifier.
 */
export class ProviderSignIns {
  private readonly exchanges = pLimit(MAX_EXCHANGES);
  private readonly choices: OneTimeCodes<{ person: ProviderPerson; memberships: Membership[] }>;
  private readonly given: ProviderSetup | undefined;

  constructor(
    setup: ProviderSetup | undefined,
    private readonly parts: Parts,
  ) {
    this.given = setup;
    this.choices = new OneTimeCodes(parts.core, 'workspace', CHOICE_MS);
  }

  offer({ consoleUrl }: Site): ProviderOffer | null {
    return this.given ? { name: this.given.name, origin: new URL(consoleUrl).origin } : null;
  }

  async start(site: Site): Promise<StartedAttempt> {
    const attempt = `${this.parts.core.clock.now() + ATTEMPT_MS}_${randomBytes(32).toString('base64url')}`;
    return { attempt, url: await this.setup.provider.addressFor(this.derive(attempt, site)) };
  }

  async finish(attempt: string, answer: string, site: Site): Promise<Admitted | WorkspaceChoice> {
    const { provider, mapping } = this.setup;
    const { access, core } = this.parts;
    const expected = this.derive(attempt, site);
    // The state covers the attempt's time too, so that cannot be moved.
    if (new URLSearchParams(answer).get('state') !== expected.state)
      throw new RigyardError('unauthenticated', 'This sign-in was not started in this tab. Sign in again.');
    if (!(Number.parseInt(attempt, 10) > core.clock.now()))
      throw new RigyardError('unauthenticated', 'This sign-in took too long. Sign in again.');
    if (this.exchanges.pendingCount >= MAX_WAITING)
      throw new RigyardError('busy', 'Too many sign-ins are waiting for the provider. Try again in a moment.');

    const assertion = await this.exchanges(() =>
      provider.verify(expected, answer, (claims) => hasAllClaims(mapping, claims)),
    );
    const person = newcomerOf(mapping, assertion);
    const memberships = membershipsOf(mapping, assertion.claims);
    if (await access.confine(person.identity, memberships)) await this.review();
    const [first, second] = memberships;
    if (!first) throw noGroupRefusal(mapping, assertion.claims, person.claimed);
    if (!second) return { ...(await this.admit(person, first, site)), workspaces: 1 };
    return { choice: (await this.choices.issue({ person, memberships })).code, memberships };
  }

  async choose(choice: string, workspace: string, site: Site): Promise<Admitted> {
    const found = await this.choices.redeem(choice);
    if (!found)
      throw new RigyardError('unauthenticated', 'This choice of a workspace is used or expired. Sign in again.');
    const membership = found.memberships.find((each) => each.workspace === workspace);
    if (!membership) throw forbidden('None of your groups gives you that workspace.');
    return { ...(await this.admit(found.person, membership, site)), workspaces: found.memberships.length };
  }

  private get setup(): ProviderSetup {
    if (this.given) return this.given;
    throw new RigyardError('not_found', 'This server has no identity provider. The owner can name one in [oidc].');
  }

  private derive(attempt: string, { consoleUrl }: Site): SignInAttempt {
    const part = (use: string): string =>
      createHmac('sha256', this.setup.secretKey).update(`oidc-${use}:${attempt}`).digest('base64url');
    const redirectUri = consoleUrl + RETURN_PAGE;
    return { redirectUri, state: part('state'), nonce: part('nonce'), verifier: part('verifier') };
  }

  private async admit(person: ProviderPerson, membership: Membership, { place }: Site): ReturnType<SignIns['begin']> {
    const caller = await this.parts.access.admit(person, membership, this.setup.lifetimeMs);
    // That may have revoked the person's oldest sign-in.
    await this.review();
    return this.parts.signIns.begin(caller, place);
  }

  private async review(): Promise<void> {
    await Promise.all([this.parts.sessions.review(), this.parts.egress.review()]);
  }
}
