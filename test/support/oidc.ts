import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { afterAll, beforeAll } from 'vitest';
import { Rigyard } from '../../src/client/index.js';
import { ProviderSignIn } from '../../src/client/provider-sign-in.js';
import { Home, ON_JAIL } from './home.js';

export const CLIENT_SECRET = 'a secret: 100% +/= -._~';
const LIFE_S = 600;
const KEY = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });

const LOGIN_PAGE = `<!doctype html><title>Provider</title><form>
<label>Account <input name="account"></label><button>Continue</button><button name="deny" value="1">Deny</button></form>`;

const GROUPS = [
  ['readers', 'default', 'viewer'],
  ['operators', 'default', 'admin'],
  ['developers', 'default', 'member'],
  ['researchers', 'lab', 'member'],
].map(
  ([group, workspace, role]) => `[[oidc.groups]]\ngroup = "${group}"\nworkspace = "${workspace}"\nrole = "${role}"\n`,
);

/** A real `oidc-provider` on loopback. Its login page takes any account, with no password. */
export class TestProvider {
  issuer: string;
  /** Claims by subject. */
  accounts = new Map<string, object>();
  /** While this is set, it hangs up on every request. */
  down = false;
  /** The client's id and secret, as the last request for a token had them. */
  basic = '';
  private serve;
  private server = createServer((request, response) => {
    if (request.url === '/token') this.basic = atob(request.headers.authorization?.slice('Basic '.length) ?? '');
    return this.down ? request.socket.destroy() : this.serve(request, response);
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.issuer = `http://127.0.0.1:${this.server.address().port}`;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  settings(more = '', issuer = this.issuer) {
    const keys = `issuer = "${issuer}"\nclient_id = "rigyard"\nname = "Example ID"\nscopes = ["profile", "email", "groups"]`;
    return `${ON_JAIL}[oidc]\n${keys}\n${more}\n${GROUPS.join('')}`;
  }

  /** Knows one client, at that origin. Claims beside the subject are in the user info alone, unless `inIdToken`. */
  register(origin: string, { inIdToken = false, client = {}, issuer = this.issuer } = {}) {
    const redirect_uris = [`${origin}/console/signed-in`];
    const provider = new Provider(issuer, {
      clients: [{ client_id: 'rigyard', client_secret: CLIENT_SECRET, redirect_uris, ...client }],
      claims: {
        email: ['email', 'email_verified', 'xms_edov'],
        profile: ['preferred_username'],
        groups: ['groups', 'realm'],
      },
      conformIdTokenClaims: !inIdToken,
      cookies: { keys: [randomBytes(16).toString('hex')] },
      features: { devInteractions: { enabled: false }, userinfo: { enabled: !inIdToken } },
      findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ ...this.accounts.get(sub), sub }) }),
      jwks: { keys: [KEY] },
      pkce: { required: () => true },
      ttl: Object.fromEntries(['AccessToken', 'Grant', 'IdToken', 'Interaction', 'Session'].map((of) => [of, LIFE_S])),
    });
    const usual = provider.callback();
    this.serve = (request, response) =>
      request.url.startsWith('/interaction/') ? this.interact(provider, request, response) : usual(request, response);
  }

  private async interact(provider, request, response) {
    const typed = new URL(request.url, this.issuer).searchParams;
    if (typed.has('deny')) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const accountId = typed.get('account');
    if (!accountId) return response.setHeader('content-type', 'text/html').end(LOGIN_PAGE);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const consent = { grantId: await grant.save() };
    return provider.interactionFinished(request, response, { login: { accountId }, consent });
  }

  /** Does what a fresh browser would, and gives the query with which it is sent back. */
  async answerTo(url: string, account: string) {
    const cookies = new Map<string, string>();
    let next = new URL(url);
    while (next.origin === this.issuer) {
      if (next.pathname.startsWith('/interaction/')) next.searchParams.set('account', account);
      const response = await fetch(next, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
      for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
      const location = response.headers.get('location');
      const text = await response.text();
      if (!location) throw new Error(`The provider went no further: ${text}`);
      next = new URL(location, next);
    }
    return next.search;
  }

  /** The console's steps, up to the choice of a workspace. */
  async attempt(home: Home, subject: string, claims: object) {
    this.accounts.set(subject, claims);
    const steps = new ProviderSignIn(home.url);
    const { url, attempt } = await steps.start();
    return steps.finish(attempt, await this.answerTo(url, subject));
  }

  async signIn(home: Home, subject: string, claims: object) {
    const { token } = await this.attempt(home, subject, claims);
    const yard = new Rigyard({ url: home.url, token });
    return { yard, token, me: await yard.me() };
  }
}

/** A provider, and a server that signs people in through it, for all the tests of a suite. */
export function sharedProvider() {
  const provider = new TestProvider();
  const home = Object.assign(new Home(), { variables: { RIGYARD_OIDC_CLIENT_SECRET: CLIENT_SECRET } });
  beforeAll(async () => {
    await provider.start();
    provider.register((await home.create(provider.settings()).start()).url);
  });
  afterAll(() => home.remove().finally(() => provider.stop()));
  return { provider, home };
}
