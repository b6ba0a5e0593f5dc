import type { Identity } from '../../protocol/principal.js';

/** What ties a provider's answer to the request for it. */
export interface SignInAttempt {
  redirectUri: string;
  state: string;
  nonce: string;
  verifier: string;
}

export interface Assertion {
  identity: Identity;
  claims: Record<string, unknown>;
}

/** Tells who a person is. It throws `unavailable` if it is out of reach or set up wrongly. */
export interface IdentityProvider {
  /** Where the browser goes to sign in. */
  addressFor(attempt: SignInAttempt): Promise<string>;
  /** `answer` is the query that the browser came back with. More claims are fetched unless `isEnough`. */
  verify(
    attempt: SignInAttempt,
    answer: string,
    isEnough: (claims: Assertion['claims']) => boolean,
  ): Promise<Assertion>;
}
