import { describe, expect, test } from 'vitest';
import { newcomerOf } from '../../src/actors/access/group-mapping.js';
import { nameFor } from '../../src/actors/access/person-names.js';
import { ProviderSignIns } from '../../src/service/access/provider-sign-ins.js';
import { parseSettings } from '../support/scope.js';

describe('[oidc]', () => {
  const read = (keys, rule = 'group = "a"') => parseSettings(`[oidc]\n${keys}\n[[oidc.groups]]\n${rule}`).oidc;
  const at = (issuer) => `client_id = "yard"\nissuer = "${issuer}"`;

  test.each([
    [' HTTPS://ID.example.com/Realm/ ', 'https://id.example.com/Realm'],
    ['https://id.example.com:443/.well-known/openid-configuration', 'https://id.example.com'],
    ['http://LocalHost:9000', 'http://localhost:9000'],
    ['http://[::1]:9000/', 'http://[::1]:9000'],
  ])('the issuer %j is read', (typed, issuer) => expect(read(at(typed)).issuer).toBe(issuer));

  test('scopes, ids and rules are read as people type them', () => {
    const keys = 'Issuer = "https://id.example.com"\nclient-id = 42\nscopes = "email, groups openid"';
    expect(read(keys, 'Group = 7\nRole = " Admin"')).toMatchObject({
      client_id: '42',
      scopes: ['openid', 'email', 'groups'],
      groups: [{ group: '7', workspace: 'default', role: 'admin' }],
    });
  });

  test.each([
    [at('http://id.example.com'), undefined, 'oidc.issuer: expected https://'],
    [at('http://127.0.0.1.example.com'), undefined, 'oidc.issuer: expected https://'],
    [at('id.example.com'), undefined, 'oidc.issuer: expected an address that starts with https://'],
    ['issuer = "https://id.example.com"', undefined, 'oidc.client_id: required'],
    [at('https://id.example.com'), 'group = "a"\nrole = "owner"', 'role: expected one of admin, member, viewer'],
    [at('https://id.example.com'), 'group = "a"\nrol = "viewer"', 'rol: no such field'],
    [at('https://id.example.com'), 'group = "a"\nrole = "viewer"\nRole = "admin"', 'set twice'],
    [`${at('https://id.example.com')}\nclient_secret = "x"`, undefined, 'RIGYARD_OIDC_CLIENT_SECRET'],
  ])('%j with %j is refused', (keys, rule, why) => expect(() => read(keys, rule)).toThrow(why));

  test('a provider needs a group', () => {
    expect(() => parseSettings(`[oidc]\n${at('https://id.example.com')}`)).toThrow('no one could sign in');
  });
});

describe("a person's name", () => {
  const identity = { issuer: 'https://id.example.com', subject: 's1' };
  const uses = [
    { workspace: 'default', name: 'holder', identity: null },
    { workspace: 'lab', name: 'distant', identity: { ...identity, subject: 's2' } },
  ];
  const nameOf = (claims) =>
    nameFor(newcomerOf({ nameClaim: 'email' }, { identity, claims }), 'default', uses, [
      { workspace: 'default', name: 'worker' },
    ]).replace(/\([0-9a-f]{8}\)$/, '(TAG)');

  test.each([
    [{ email: 'café@example.com' }, 'café@example.com'],
    [{ email: 'Owner' }, 'Owner (TAG)'],
    [{ email: 'rigyard' }, 'rigyard (TAG)'],
    [{ email: 'worker' }, 'worker (TAG)'],
    [{ email: 'distant' }, 'distant (TAG)'],
    [{ email: 'hólder' }, 'hólder (TAG)'],
    [{ email: 'h\u043elder' }, 'h\u043elder (TAG)'],
    [{ email: 'hol\u200bder\u202e\n' }, 'holder (TAG)'],
    [{ email: 'x (agent of holder)' }, 'x agent of holder (TAG)'],
    [{ email: 'plugin:mcp' }, 'plugin mcp (TAG)'],
    [{ email: '*' }, 'person (TAG)'],
    [{ email: 'a@example.com', email_verified: false }, 'a@example.com (TAG)'],
    [{ preferred_username: 'chosen' }, 'chosen (TAG)'],
    [{}, 's1 (TAG)'],
  ])('%j gives %j', (claims, name) => expect(nameOf(claims)).toBe(name));
});

describe('an attempt', () => {
  const site = { consoleUrl: 'https://yard.test/console/', place: 'https://yard.test' };
  /** With no vault and no store, so it can keep nothing. */
  async function started(clock) {
    const provider = { addressFor: async ({ state }) => `?state=${state}`, verify: () => new Promise(() => {}) };
    const signIns = new ProviderSignIns({ provider, secretKey: Buffer.alloc(32) }, { core: { clock } });
    const { attempt, url } = await signIns.start(site);
    return () => signIns.finish(attempt, url, site);
  }

  test('lasts 15 minutes', async () => {
    const clock = { now: () => 0 };
    const finish = await started(clock);
    clock.now = () => 15 * 60_000;
    await expect(finish()).rejects.toThrow('took too long');
  });

  test('is turned away while hundreds wait for the provider', async () => {
    const finish = await started({ now: () => 0 });
    await expect(Promise.race(Array.from({ length: 300 }, finish))).rejects.toMatchObject({ code: 'busy' });
  });
});
