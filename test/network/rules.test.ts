import { describe, expect, test } from 'vitest';
import { isPublicAddress } from '../../src/adapters/gate/addresses.js';
import { HostConfig } from '../../src/adapters/gate/host-config.js';
import { countsAsPublic, routeTo } from '../../src/adapters/gate/routes.js';
import { readToolchains } from '../../src/adapters/gate/toolchains.js';
import { parseSettings } from '../support/scope.js';
import { splitRules } from '../../src/protocol/egress.js';
import { egressRule, hostName, secretHost } from '../../src/protocol/egress-rules.js';
import { ruleAllows, ruleCovers } from '../../src/protocol/rule-matching.js';
import { parseRepository } from '../../src/protocol/repository.js';
import { scratch } from '../support/folders.js';

describe('a rule', () => {
  test.each([
    [' A.Test. ', 'a.test'],
    ['https://a.test/', 'a.test'],
    ['HTTPS://a.test:8443', 'a.test:8443'],
    ['a.test:05432', 'a.test:5432'],
    ['*.A.test.:*', '*.a.test:*'],
    ['Bücher.test', 'xn--bcher-kva.test'],
    ['bu\u0308cher。test', 'xn--bcher-kva.test'],
    ['\ufeffNPM\r', 'npm'],
    ['db:5432', 'db:5432'],
    ['203.0.113.7.:22', '203.0.113.7:22'],
    [' Public ', 'public'],
    ['head, get  A.test:8080', 'GET,HEAD a.test:8080'],
    ['post https://A.test/V1/%6dessages', 'POST a.test/V1/messages'],
    ['a.test/@team/./é,%2a/*', 'a.test/@team/%C3%A9%2C%2A/*'],
    ['get NPM', 'GET npm'],
    ['GET https://a.test/', 'GET a.test'],
  ])('%j is %s', (typed, rule) => expect(egressRule.parse(typed)).toBe(rule));

  test.each([
    ['a.test/search?q=1', /has a query/],
    ['a.test/v1*', /whole segment/],
    ['a.test/a%2Fb', /different ways/],
    ['a.test/a/..', /needs a path/],
    ['npm/left-pad', /cannot have a path/],
    ['GET,HEAD', /needs a host/],
    ['FETCH a.test', /nor methods/],
    ['https://me:1/hunter2@a.test', /^a rule names a host, with no user or password before it$/],
    ['https://me:x/@hunter2', /^this rule has no port/],
    ['*.com', /public suffix/],
    ['*.co.uk', /public suffix/],
    ['*.github.io', /public suffix/],
    ['*', /only as its first label/],
    ['a*.test', /only as its first label/],
    ['a.test:0', /no port/],
    ['a.test:65536', /no port/],
    ['pip', /mean pypi/],
    ['10.0.0.0/8', /ranges are not rules/],
    ['203.0.113.010', /no leading zeros/],
    ['5432:5432', /four numbers/],
    ['nmp', /not a preset \(npm/],
    ['localhost:3000', /--host-port/],
    ['[::1]:80', /IPv6/],
    ['postgres://a.test', /needs its port/],
    ['a b.test', /not a host/],
    ['', /not a host/],
    ['https://me:hunter2@a.test', /^a rule names a host, with no user or password before it$/],
  ])('%j is refused with the reason', (typed, why) =>
    expect(egressRule.safeParse(typed).error.issues[0].message).toMatch(why),
  );

  test.each([
    ['a.test', 'a.test', 80, true],
    ['a.test', 'a.test', 443, true],
    ['a.test', 'a.test', 22, false],
    ['a.test', 'x.a.test', 443, false],
    ['a.test:5432', 'a.test', 443, false],
    ['a.test:*', 'a.test', 5432, true],
    ['*.a.test', 'x.y.a.test', 443, true],
    ['*.a.test', 'a.test', 443, false],
    ['*.a.test', 'evila.test', 443, false],
  ])('%s, for %s:%i', (rule, host, port, allowed) => expect(ruleAllows(rule, { host, port })).toBe(allowed));

  test.each([
    ['*.a.test', '*.x.a.test', true],
    ['*.x.a.test', '*.a.test', false],
    ['a.test:443', 'a.test', false],
    ['a.test', 'a.test:*', false],
    ['a.test:*', 'a.test', true],
    ['a.test', 'GET a.test/v1/*', true],
    ['GET a.test', 'a.test', false],
    ['GET a.test', 'GET,POST a.test', false],
    ['a.test/*', 'a.test', false],
    ['a.test/v1/*', 'POST a.test/v1/*/x', true],
    ['a.test/v1/*', 'a.test/v1', false],
    ['a.test/v1/*/x', 'a.test/v1/*', false],
    ['a.test/v1/x', 'a.test/v1/*', false],
    ['public', '*.a.test', true],
    ['public', 'a.test:22', false],
    ['GET public', 'public', false],
    ['*.a.test:*', 'public', false],
    ['GET npm', 'npm', false],
  ])('whether %s covers %s', (rule, wanted, covered) => expect(ruleCovers(rule, wanted)).toBe(covered));

  test('in a list keeps its methods', () =>
    expect(splitRules(' npm,get, HEAD a.test/v1/* b.test\r\nPOST')).toEqual([
      'npm',
      'get,HEAD a.test/v1/*',
      'b.test',
      'POST',
    ]));

  test.each(['public', 'npm', 'GET a.test', 'a.test/v1/*', 'localhost:80/v1'])('%s cannot have a secret', (typed) =>
    expect(secretHost.safeParse(typed).success).toBe(false),
  );
});

// Nothing here dials: these are functions of text.
describe('an address', () => {
  test.each([
    '127.0.0.1',
    '127.1',
    '2130706433',
    '0x7f000001',
    '0177.0.0.1',
    '0',
    '0.0.0.0',
    '::1',
    '[::1]',
    '::',
    '0:0:0:0:0:0:0:1',
    '::ffff:127.0.0.1',
    '::ffff:7f00:1',
    '::127.0.0.1',
    '64:ff9b::7f00:1',
    '64:ff9b::a9fe:a9fe',
    '2002:7f00:1::',
    '2001::1',
    '10.1.2.3',
    '172.16.0.1',
    '172.31.255.255',
    '192.168.0.1',
    '100.64.0.1',
    '198.18.0.2',
    'fc00::1',
    'fec0::1',
    'fe80::1%eth0',
    '169.254.169.254',
    '0251.0376.0251.0376',
    '2852039166',
    '100.100.100.200',
    '168.63.129.16',
    '192.0.0.192',
    'fd00:ec2::254',
    '224.0.0.1',
    '255.255.255.255',
    'ff02::1',
    'not an address',
    '',
  ])('%j is not public', (address) => expect(isPublicAddress(address)).toBe(false));

  test.each(['203.0.113.7', '172.32.0.1', '::ffff:172.32.0.1', '64:ff9b::ac20:1', '2600::1'])(
    '%s is public',
    (address) => expect(isPublicAddress(address)).toBe(true),
  );

  const route = (host, resolved, more = {}) =>
    routeTo(
      { host, port: 443 },
      {
        mapped: {},
        mirror: undefined,
        resolve: async () => resolved,
        proxyFor: () => '',
        ownAddresses: () => ['203.0.113.9'],
        ...more,
      },
    );

  test('that a name resolves to is checked, and is the one to dial', async () => {
    expect(await route('a.test', ['203.0.113.7'])).toEqual({ addresses: ['203.0.113.7'] });
    expect(await route('a.test', ['203.0.113.7', '169.254.169.254'])).toBeUndefined();
    expect(await route('a.test', ['203.0.113.9'])).toBeUndefined();
    expect(await route(hostName('0x7f.2'), [])).toBeUndefined();
    expect(await route('a.test', ['10.0.0.5'], { proxyFor: () => 'http://proxy.test' })).toBeUndefined();
    expect(await route('x.localhost', [], { proxyFor: () => 'http://proxy.test' })).toBeUndefined();
  });

  test('counts as public only where no mapping, mirror or proxy could lead inside', async () => {
    const around = { mapped: {}, resolve: async () => ['10.0.0.5'], proxyFor: () => '', ownAddresses: () => [] };
    const proxyFor = () => 'http://proxy.test';
    const cases = [
      ['a.test', {}, true],
      ['a.test', { mapped: { 'a.test': '10.0.0.5' } }, false],
      ['a.test', { mapped: { 'a.test': '203.0.113.7' } }, true],
      ['example.com', { mirror: {} }, false],
      ['example.com', { mirror: {}, resolve: async () => ['203.0.113.7'] }, true],
      ['10.0.0.5', { mirror: {} }, false],
      ['example.com', { proxyFor }, true],
      ['wiki.corp.internal', { proxyFor }, false],
    ];
    const counted = cases.map(([host, more]) => countsAsPublic({ host, port: 443 }, { ...around, ...more }));
    expect(await Promise.all(counted)).toEqual(cases.map((each) => each[2]));
  });

  test('may be private if it is mapped, or a mirror', async () => {
    const mapped = { '*.a.test': '10.0.0.1', '*.x.a.test': '10.0.0.2' };
    expect(await route('y.x.a.test', [], { mapped })).toEqual({ addresses: ['10.0.0.2'] });
    expect(await route('a.test', ['10.0.0.5'], { mirror: { secure: true } })).toEqual({ addresses: ['10.0.0.5'] });
  });
});

test("presets follow the host's own tools, each mirror on its port alone and without its credentials", async () => {
  const folder = scratch({
    npmrc:
      '\ufeffregistry=https://npm.a.test:8443/all/\r\n@team:registry=http://127.0.0.1:4873\r\n//npm.a.test:8443/:_authToken=hush\r\n',
    'pip.conf': '[global]\r\nindex-url = http://me:hush@pypi.a.test/simple\r\n',
    'cargo/config.toml':
      '[source.crates-io]\nreplace-with = "own"\n[registries.own]\nindex = "sparse+https://crates.a.test/index/"\n',
  });
  const env = {
    PATH: process.env.PATH,
    npm_config_userconfig: `${folder}/npmrc`,
    PIP_CONFIG_FILE: `${folder}/pip.conf`,
    CARGO_HOME: `${folder}/cargo`,
    GOPROXY: 'https://go.a.test,direct',
  };
  const toolchains = await readToolchains(
    Promise.resolve(['deb http://me:hush@apt.a.test:3142/debian trixie main']),
    env,
  );
  const config = new HostConfig(toolchains, []);
  const rule = (host, port) => config.ruleFor({ host, port });
  expect([
    rule('npm.a.test', 8443),
    rule('localhost', 4873),
    rule('pypi.a.test', 80),
    rule('apt.a.test', 3142),
  ]).toEqual(['npm', 'npm', 'pypi', 'apt']);
  expect([
    rule('crates.a.test', 443),
    rule('go.a.test', 443),
    rule('api.github.com', 443),
    rule('gitlab.com', 443),
  ]).toEqual(['cargo', 'go', 'github', 'gitlab']);
  expect([rule('npm.a.test', 443), rule('localhost', 4874), rule('pypi.org', 443)]).toEqual([
    'npm.a.test',
    null,
    'pypi.org',
  ]);
  expect([rule('registry.yarnpkg.com', 443), rule('repo.yarnpkg.com', 443)]).toEqual(['npm', 'npm']);
  expect(config.spelledOut(['GET cargo'])).toEqual(['GET crates.a.test:443']);
  expect(config.mirrorAt({ host: 'npm.a.test', port: 22 })).toBeUndefined();
  expect(JSON.stringify(toolchains)).not.toContain('hush');
  expect(toolchains.cargo.files['/root/.cargo/config.toml']).toContain(
    'registry = "sparse+https://crates.a.test/index/"',
  );
  expect(toolchains.npm.files['/root/.yarnrc.yml'].split('\n')).toEqual([
    'npmRegistryServer: "https://npm.a.test:8443/all/"',
    'npmScopes: {"team":{"npmRegistryServer":"http://127.0.0.1:4873/"}}',
    'unsafeHttpWhitelist: ["127.0.0.1"]',
    '',
  ]);
  expect(toolchains.go.env.GOPROXY).toBe('https://go.a.test/');
});

test.each([
  ['git@a.test:team/app.git', 'git@a.test:team/app.git'],
  ['ssh://git:hush@A.test:2222/team/app', 'ssh://git@A.test:2222/team/app'],
  [' https://hush@a.test/team/app.git?token=hush ', 'https://a.test/team/app.git'],
  ['/srv/app.git', undefined],
  ['ext::sh -c id', undefined],
  ['git@a.test:team/../other', undefined],
])('the repository %j is %j', (typed, url) => expect(parseRepository(typed)?.url).toBe(url));

test('[gate] and [forges] are read as people write them, and a mistake is named', () => {
  const { gate, forges } = parseSettings(
    '[Gate]\r\nAllow = [" NPM ", "https://A.test/"]\r\n[Gate.Hosts]\r\nMy-Db.test = " 10.0.0.5 "\r\n[forges.GitLab.com]\r\nkind = "GitLab"\r\ntoken-file = "/t"\r\n',
  );
  expect(gate).toEqual({ allow: ['npm', 'a.test'], hosts: { 'my-db.test': '10.0.0.5' } });
  expect(forges).toEqual({
    'gitlab.com': { kind: 'gitlab', token_file: '/t', workspaces: ['default'], repositories: ['*'] },
  });
  expect(parseSettings('').gate).toEqual({ allow: [], hosts: {} });
  expect(() => parseSettings('[gate]\nallow = ["*.com"]')).toThrow(/gate.allow.0: .*public suffix/);
  expect(() => parseSettings('[gate.hosts]\n"a.test" = "10.0.0.5:80"')).toThrow(
    /gate.hosts.a.test: expected an address/,
  );
  expect(() => parseSettings('[forges."a.test"]\nkind = "github"')).toThrow(/needs app_id/);
  expect(() => parseSettings('[rigs]\nbackend = "native"')).toThrow(/rigs.backend/);
});
