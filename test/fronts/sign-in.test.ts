import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Rigyard } from '../../src/client/index.js';
import { ProviderSignIn } from '../../src/client/provider-sign-in.js';
import { collect, freshHome } from '../support/home.js';
import { CLIENT_SECRET, sharedProvider, TestProvider } from '../support/oidc.js';

const { provider, home } = sharedProvider();
const steps = () => new ProviderSignIn(home.url);
const person = (subject, ...groups) => provider.signIn(home, subject, { email: `${subject}@example.com`, groups });
const refusal = (code, words) => ({ code, message: expect.stringContaining(words) });
const signedOut = (yard) => expect(yard.me()).rejects.toMatchObject({ code: 'unauthenticated' });

test('a person gets the highest role of their groups, and the audit log tells who they are', async () => {
  const { yard, me } = await person('first', 'readers', 'operators', 'developers', 'unrelated');
  const identity = { issuer: provider.issuer, subject: 'first' };
  expect(me).toMatchObject({ name: 'first@example.com', role: 'admin', workspace: 'default', identity });
  expect(Date.parse(me.expires_at) - Date.parse(me.issued_at)).toBeCloseTo(12 * 3_600_000, -4);
  await yard.setRules(['example.com']);
  expect(await collect(home.yard.audit({ by: me.name }))).toMatchObject([
    { type: 'PersonSignedIn', by: { name: me.name, kind: 'person' }, data: { identity } },
    { type: 'WorkspaceRulesSet' },
  ]);
});

test('a person with several workspaces chooses one of them, once', async () => {
  const begin = () => provider.attempt(home, 'several', { email: 's@example.com', groups: ['researchers', 'readers'] });
  const { choice, memberships } = await begin();
  expect(memberships).toEqual([
    { workspace: 'default', role: 'viewer' },
    { workspace: 'lab', role: 'member' },
  ]);
  const { token } = await steps().choose(choice, 'lab');
  expect(await new Rigyard({ url: home.url, token }).me()).toMatchObject({ workspace: 'lab', role: 'member' });
  await expect(steps().choose(choice, 'default')).rejects.toMatchObject(refusal('unauthenticated', 'used or expired'));
  await expect(steps().choose((await begin()).choice, 'other')).rejects.toMatchObject({ code: 'forbidden' });
});

test.each([
  [['sales'], 'Your groups are "sales". Ask an admin'],
  [['Operators'], '"Operators" in another letter case'],
  [undefined, 'no groups in the claim "groups"'],
])('a person in the groups %j is told why they cannot come in', async (groups, why) => {
  const attempt = provider.attempt(home, 'outside', { email: 'outside@example.com', groups });
  await expect(attempt).rejects.toMatchObject(refusal('forbidden', why));
  expect(await collect(home.yard.audit({ by: 'outside@example.com' }))).toEqual([]);
});

describe('a sign-in', () => {
  test("is listed, and when it is revoked its sockets and its agents' tokens end", async () => {
    const { yard, me } = await person('revoked', 'developers');
    const agent = await yard.createToken({ name: 'worker', kind: 'agent' });
    const feed = collect(await yard.feed()).catch((error) => error);
    expect((await home.cli(['token', 'ls'])).stdout).toMatch(/revoked@example.com +sign-in +member/);
    await home.yard.revokeToken(me.id);
    expect(await feed).toMatchObject({ code: 'unauthenticated' });
    await signedOut(yard);
    await signedOut(new Rigyard({ url: home.url, token: agent.token }));
  });

  test('has an id that is no credential', async () => {
    await signedOut(new Rigyard({ url: home.url, token: (await person('listed', 'developers')).me.id }));
  });

  test("leaves the list on signing out, unless an agent's token hangs on it", async () => {
    const plain = await person('leaver', 'developers');
    const busy = await person('leaver', 'developers');
    const { token } = await busy.yard.createToken({ name: 'stayer', kind: 'agent' });
    for (const { yard } of [plain, busy]) await yard.signOut().then(() => signedOut(yard));
    expect((await home.yard.tokens()).filter(({ name }) => name === plain.me.name)).toEqual([busy.me]);
    expect(await new Rigyard({ url: home.url, token }).me()).toMatchObject({ expires_at: busy.me.expires_at });
  });

  test('ends when a later one shows that the groups give less', async () => {
    const viewer = await person('moved', 'readers');
    const admin = await person('moved', 'operators');
    await person('moved', 'developers');
    await signedOut(admin.yard);
    expect((await viewer.yard.me()).role).toBe('viewer');
    await expect(person('moved', 'sales')).rejects.toMatchObject({ code: 'forbidden' });
    await signedOut(viewer.yard);
  });

  test('makes way when its person has 20 newer ones', async () => {
    const oldest = await person('often', 'readers');
    await Promise.all(Array.from({ length: 20 }, () => person('often', 'readers')));
    await signedOut(oldest.yard);
    expect((await home.yard.tokens()).filter(({ name }) => name === oldest.me.name)).toHaveLength(20);
  });
});

test('a name stays with its first holder, even one whose token has ended', async () => {
  const named = async (subject, email) => (await provider.signIn(home, subject, { email, groups: 'readers' })).me.name;
  await home.yard.revokeToken((await home.principal({ name: 'past@example.com', kind: 'person' })).id);
  expect(await named('heir', 'past@example.com')).toMatch(/^past@example.com \(\w{8}\)$/);
  expect(await named('one', 'shared@example.com')).toBe('shared@example.com');
  expect(await named('two', 'Shared@example.com')).toMatch(/^Shared@example.com \(\w{8}\)$/);
  expect(await named('one', 'renamed@example.com')).toBe('shared@example.com');
  await expect(home.principal({ name: 'shared@example.com', kind: 'person' })).rejects.toMatchObject(
    refusal('invalid', 'signs in through the identity provider'),
  );
  const agent = await home.principal({ name: 'lasting', kind: 'agent', person: 'shared@example.com' });
  expect(agent).toMatchObject({ person: 'shared@example.com', expires_at: null });
});

test('an answer is good once, for the attempt that asked for it', async () => {
  provider.accounts.set('careful', { groups: ['readers'] });
  const own = await steps().start();
  const other = await steps().start();
  const answer = await provider.answerTo(own.url, 'careful');
  const prolonged = own.attempt.replace(/^\d/, '9');
  for (const attempt of [other.attempt, prolonged, ''])
    await expect(steps().finish(attempt, answer)).rejects.toMatchObject(refusal('unauthenticated', 'in this tab'));
  const swapped = new URLSearchParams(answer);
  swapped.set('state', new URL(other.url).searchParams.get('state'));
  const spent = refusal('unauthenticated', 'invalid_grant');
  await expect(steps().finish(other.attempt, `?${swapped.toString()}`)).rejects.toMatchObject(spent);
  expect(await steps().finish(own.attempt, answer)).toHaveProperty('token');
  await expect(steps().finish(own.attempt, answer)).rejects.toMatchObject(spent);
});

test("a secret's unreserved characters are not escaped, and groups and flags are read as providers send them", async () => {
  const claims = { email: 'zed@example.com', xms_edov: false, groups: { operators: { 1: 'org' } } };
  const { me } = await provider.signIn(home, 'zed', claims);
  expect(provider.basic).toBe('rigyard:a%20secret%3A%20100%25%20%2B%2F%3D%20-._~');
  expect(me).toMatchObject({ role: 'admin', name: expect.stringMatching(/^zed@example.com \(\w+\)$/) });
});

test('an ID token with another nonce is refused', async () => {
  const { url, attempt } = await steps().start();
  const answer = await provider.answerTo(url.replace(/nonce=/, 'nonce=x'), 'careful');
  await expect(steps().finish(attempt, answer)).rejects.toThrow(/nonce/);
});

describe('with a provider of its own', () => {
  const ownProvider = async () => {
    const own = new TestProvider();
    await own.start();
    onTestFinished(() => own.stop());
    return own;
  };

  test('a sign-in starts on one server and ends on another, and expires', async () => {
    const own = await ownProvider();
    const more =
      'client_auth = "post"\ngroups_claim = "realm.roles"\nname_claim = "preferred_username"\nlifetime = "2s"';
    const settings = `[server]\npublic_url = "https://yard.test"\n${own.settings(more, `${own.issuer}/`)}`;
    const variables = {
      RIGYARD_SECRET_KEY: randomBytes(32).toString('hex'),
      RIGYARD_OIDC_CLIENT_SECRET: CLIENT_SECRET,
    };
    const [first, second] = await Promise.all([1, 2].map(() => freshHome(settings, variables).start()));
    own.register('https://yard.test', {
      inIdToken: true,
      client: { token_endpoint_auth_method: 'client_secret_post' },
    });
    own.accounts.set('roamer', { preferred_username: 'roams', realm: { roles: ['developers'] } });

    const { url, attempt } = await new ProviderSignIn(first.url).start();
    const { token } = await new ProviderSignIn(second.url).finish(attempt, await own.answerTo(url, 'roamer'));
    expect(await collect(second.yard.audit({ type: 'PersonSignedIn' }))).toMatchObject([{ by: { name: 'roams' } }]);
    await expect.poll(async () => (await second.yard.tokens()).map(({ name }) => name)).toEqual(['owner']);
    await signedOut(new Rigyard({ url: second.url, token }));
  });

  test('a server starts while the provider is down, and says what is wrong until all is well', async () => {
    const own = Object.assign(await ownProvider(), { down: true });
    const alone = await freshHome(own.settings()).start();
    const enter = () => own.signIn(alone, 'patient', { groups: ['readers'] });
    await expect(enter()).rejects.toMatchObject(refusal('unavailable', `Sign-in through ${own.issuer} failed`));
    own.down = false;
    own.register(alone.url, { issuer: `${own.issuer}/other` });
    await expect(enter()).rejects.toMatchObject(refusal('unavailable', `calls itself "${own.issuer}/other"`));
    own.register(alone.url);
    await expect(enter()).rejects.toMatchObject(refusal('unavailable', 'RIGYARD_OIDC_CLIENT_SECRET'));
    own.register(alone.url, { client: { token_endpoint_auth_method: 'none', client_secret: undefined } });
    expect((await enter()).me.role).toBe('viewer');
  });
});
