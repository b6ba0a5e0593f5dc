import type { ClientAuth, Configuration } from 'openid-client';
import type { Assertion, SignInAttempt, IdentityProvider } from '../../actors/access/identity-provider.js';
import { RigyardError } from '../../protocol/errors.js';
import { explain } from './provider-errors.js';

const TIMEOUT_S = 10;

interface Registration {
  /** With no slash at its end. */
  issuer: string;
  clientId: string;
  /** A public client has none. */
  clientSecret: string | undefined;
  clientAuth: 'basic' | 'post';
  scopes: readonly string[];
}

type Library = typeof import('openid-client');

/** The library's own also escapes `-._~`. Google and Entra decode nothing, and have those in their ids and secrets. */
function inBasicHeader(secret: string): ClientAuth {
  return (_server, { client_id }, _body, headers) =>
    headers.set('authorization', `Basic ${btoa([client_id, secret].map(encodeURIComponent).join(':'))}`);
}

/** The authorization code flow. The ID token comes straight from the provider, so TLS vouches for it. */
export class OpenIdProvider implements IdentityProvider {
  readonly #registration: Registration;
  private discovering: Promise<Configuration> | undefined;

  constructor(registration: Registration) {
    this.#registration = registration;
  }

  addressFor({ redirectUri, state, nonce, verifier }: SignInAttempt): Promise<string> {
    return this.ask(
      async (library, config) =>
        library.buildAuthorizationUrl(config, {
          redirect_uri: redirectUri,
          scope: this.#registration.scopes.join(' '),
          state,
          nonce,
          code_challenge: await library.calculatePKCECodeChallenge(verifier),
          code_challenge_method: 'S256',
        }).href,
    );
  }

  verify(
    attempt: SignInAttempt,
    answer: string,
    isEnough: (claims: Assertion['claims']) => boolean,
  ): Promise<Assertion> {
    return this.ask(async (library, config) => {
      const address = Object.assign(new URL(attempt.redirectUri), { search: answer });
      const tokens = await library.authorizationCodeGrant(config, address, {
        expectedState: attempt.state,
        expectedNonce: attempt.nonce,
        pkceCodeVerifier: attempt.verifier,
      });
      const claims = tokens.claims();
      if (!claims) throw new Error('it sent no ID token');
      const identity = { issuer: claims.iss, subject: claims.sub };
      if (isEnough(claims) || !config.serverMetadata().userinfo_endpoint) return { identity, claims };
      const more = await library.fetchUserInfo(config, tokens.access_token, claims.sub);
      return { identity, claims: { ...more, ...claims } };
    });
  }

  /** Discovery is not cached, so that no browser is sent to a provider that is down. Callers share one that is under way. */
  private async ask<T>(work: (library: Library, config: Configuration) => Promise<T>): Promise<T> {
    const library = await import('openid-client');
    try {
      this.discovering ??= this.discover(library).finally(() => (this.discovering = undefined));
      return await work(library, await this.discovering);
    } catch (error) {
      throw await explain(error, this.#registration.issuer, library);
    }
  }

  private async discover(library: Library): Promise<Configuration> {
    const { issuer, clientId, clientSecret, clientAuth } = this.#registration;
    const withSecret = clientAuth === 'basic' ? inBasicHeader : library.ClientSecretPost;
    // Given the document's own address, the library leaves the issuer to be checked here, where a last slash may differ.
    const config = await library.discovery(
      new URL(`${issuer}/.well-known/openid-configuration`),
      clientId,
      undefined,
      clientSecret ? withSecret(clientSecret) : library.None(),
      { timeout: TIMEOUT_S, execute: issuer.startsWith('http:') ? [library.allowInsecureRequests] : [] },
    );
    const stated = config.serverMetadata().issuer;
    if (URL.parse(stated)?.href.replace(/\/+$/, '') === issuer) return config;
    throw new RigyardError(
      'unavailable',
      `The provider at ${issuer} calls itself ${JSON.stringify(stated.slice(0, 200))}. The owner must set [oidc] issuer to the address that the provider uses.`,
    );
  }
}
