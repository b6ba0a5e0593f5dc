import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { orderHooks } from '../../src/plugin-host/loading/hook-order.js';
import { addEntry, readListing, removeEntry } from '../../src/plugin-host/loading/listing.js';
import { testServer } from '../../src/main/plugin-testing.js';
import * as api from '../../src/entry/plugin.js';
import { scratch } from '../support/folders.js';
import { eventually, freshHome, ON_JAIL } from '../support/home.js';
import { actionOf, IMAGED, listPlugins, takeFaults } from '../support/plugins.js';

const hook = (name, more = '', decide = '() => undefined') => ({
  name,
  policy: true,
  code: `provide: () => ({ hooks: [{ actions: ['exec'], decide: ${decide}, ${more} }] })`,
});

test('plugins that throw are logged and shown, a hook that throws refuses, and the server goes on', async () => {
  const code = `provide: () => ({ start() { throw new Error('no start'); }, actions: { terminal: {
    boom: ${actionOf("Promise.reject(new Error('bang'))")},
    later: ${actionOf("void setTimeout(() => { Promise.reject(new Error('loose')); throw new Error('late'); })")} } } })`;
  const home = freshHome(`${ON_JAIL}\n[Greeter]\n\ntimes = "many"\n`);
  const greeter = `settings: z.object({ times: z.int().default(2) }), provide: ({ settings }) => ({ actions: { terminal: { times: ${actionOf('settings.times')} } } })`;
  const guard = hook('guard', '', "() => { throw new Error('oops'); }");
  await listPlugins(
    home,
    ...IMAGED,
    './nowhere',
    { name: 'clumsy', code },
    { name: 'greeter', code: greeter },
    guard,
  ).start();
  const rig = await home.rig();
  const worker = home.worker();
  expect((await rig.act({ action: 'times' })).text).toMatch(/^2$/m);
  await expect(rig.act({ action: 'boom' })).rejects.toThrow('The plugin clumsy failed in the action boom: bang');
  await expect(rig.exec('true')).rejects.toThrow('The policy guard refuses exec: its hook has failed');
  await rig.act({ action: 'later' });
  const faults = async () =>
    (await home.yard.plugins()).health.flatMap((each) => each.faults.map(({ message }) => `${each.name} ${message}`));
  await expect
    .poll(async () => (await faults()).sort())
    .toEqual([
      'clumsy a callback: late',
      'clumsy its start: no start',
      'clumsy the action boom: bang',
      'clumsy work that nothing waited for: loose',
      'guard its hook on exec: oops',
    ]);
  expect((await home.yard.plugins()).findings.map(({ message }) => message)).toEqual([
    expect.stringMatching(/does not load.*nowhere/),
    expect.stringMatching(/settings.toml, line 7: greeter.times: .*defaults stand/),
  ]);
  const member = await home.principal({ name: 'bob', kind: 'person' });
  expect(JSON.stringify(await member.yard.plugins())).not.toMatch(/oops|\.\/mine/);
  await eventually(() => home.log.includes('nothing waited for'));
  expect([home.worker(), takeFaults(home)]).toEqual([
    worker,
    expect.arrayContaining(['The plugin guard failed in its hook on exec']),
  ]);
});

test.each([
  ['does not load', { name: 'guard', code: 'provide: (', policy: true }, '', /guard.ts/],
  ['is not listed as one', { ...hook('guard'), policy: false }, '', /needs policy = true/],
  [
    'has a bad table',
    'rigyard/approvals',
    '[approvals]\naction = ["exec"]\n',
    /line 2: approvals.action: no such setting/,
  ],
  [
    'fails to start',
    { name: 'guard', code: "provide: () => ({ start() { throw new Error('no way'); } })", policy: true },
    '',
    /no way/,
  ],
])('a policy that %s stops the start', async (_what, entry, settings, message) => {
  const home = listPlugins(freshHome(settings), 'rigyard/terminal', entry);
  expect(await home.cli(['serve', '--port', '0'])).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  expect(home.serverFile()).toBeUndefined();
  takeFaults(home);
});

test('check finds clashes and hooks in no order, and describe starts nothing', async () => {
  const home = listPlugins(
    freshHome(),
    'rigyard/terminal',
    'rigyard/webhooks',
    hook('one'),
    hook('two'),
    hook('three', "after: ['one', 'two']"),
    { name: 'twin', code: `provide: () => ({ actions: { terminal: { exec: ${actionOf('1')} } } })` },
    { name: 'bold', code: "provide: () => ({ commands: { run: { description: 'x', run() {} } } })" },
    { name: 'typo', code: 'provide: () => ({ action: {} })' },
    'packaged',
    { name: 'quitter', code: 'provide: process.exit(0)' },
    {
      name: 'stray',
      policy: true,
      code: "provide: () => ({ hooks: [{ actions: ['exce', 'navigate'], decide() {} }] })",
    },
  );
  mkdirSync(join(home.folder, 'node_modules/packaged'), { recursive: true });
  writeFileSync(
    join(home.folder, 'node_modules/packaged/package.json'),
    '{ "type": "module", "exports": "./main.js" }',
  );
  writeFileSync(
    join(home.folder, 'node_modules/packaged/main.js'),
    "console.log('noise'); export default { name: 'boxed', description: 'x', provide: () => ({}) };",
  );
  const { status, stdout } = await home.cli(['plugin', 'check', '--json']);
  expect([status, ...JSON.parse(stdout).faults]).toEqual([
    1,
    expect.stringMatching(/^twin: .*the action exec of terminal is taken by the plugin rigyard\/terminal/),
    expect.stringMatching(/^bold: .*the command run is taken by Rigyard/),
    expect.stringMatching(/^typo: .*action/),
    expect.stringMatching(/quitter.ts: .*process.exit/),
    expect.stringMatching(/^two: It and one both hook exec, in no order/),
    expect.stringMatching(/^stray: It hooks exce,/),
    expect.stringMatching(/^webhooks: It needs its secret key/),
  ]);
  expect((await home.cli(['describe', '--text'])).stdout).toMatch(
    /terminal exec\(.*\[terminal\] idle = "45m".*key \(RIGYARD_WEBHOOKS_KEY\).*boxed/s,
  );
  expect(JSON.parse((await home.cli(['describe', 'Boxed'])).stdout).plugins).toMatchObject([{ source: 'packaged' }]);
  expect((await home.cli(['plugin', 'rm', 'quitter'])).stdout).toContain('is removed');
  expect(existsSync(join(home.folder, 'events.db'))).toBe(false);
});

test('hooks are ordered as they ask, and a circle is found', () => {
  const of = (plugin, more = {}) => ({ plugin, actions: '*', ...more });
  const { hooks, findings } = orderHooks([of('c', { after: ['b'] }), of('b'), of('a', { before: ['b', 'gone'] })]);
  expect([hooks.map(({ plugin }) => plugin), findings]).toEqual([['a', 'b', 'c'], []]);
  expect(orderHooks([of('a', { after: ['b'] }), of('b', { after: ['a'] })]).findings[0].message).toContain('circle');
});

describe('plugins.toml', () => {
  test('as people save it, and edits keep its comments', () => {
    const home = scratch({
      'plugins.toml':
        '\ufeff# mine\r\n[[Plugin]]\r\nUse = " Rigyard/MCP "\r\n# next\r\n[[Plugin]]\r\nuse = "./a"\r\npolicy = "True"',
    });
    removeEntry({ home }, 0);
    addEntry({ home }, { use: 'b "c"', policy: false });
    expect(readListing({ home })).toEqual([
      { use: './a', policy: true },
      { use: 'b "c"', policy: false },
    ]);
    expect(readFileSync(join(home, 'plugins.toml'), 'utf8')).toMatch(/# mine.*# next/s);
  });

  test.each([
    ['plugins = ["a"]', /line 1: plugins: each plugin is a table/],
    ['[[plugin]]\npath = "a"', /path: no such setting/],
    ['[[plugin]]\nuse = a', /line 2/],
  ])('%j is refused', (text, message) => {
    expect(() => readListing({ home: scratch({ 'plugins.toml': text }) })).toThrow(message);
  });
});

test('a test can replace a service', async () => {
  const plugin = api.definePlugin({
    name: 'picky',
    description: 'x',
    secrets: { word: { description: 'x' } },
    provide: ({ asks, secrets }) => ({
      slash: {
        pick: {
          description: 'x',
          run: async () => `${secrets.get('word')} ${await asks.pickOne('r', 'Which?', ['red'])}`,
        },
      },
    }),
  });
  await using server = await testServer({
    plugins: [plugin],
    secrets: { picky: { word: 'very' } },
    services: { asks: { pickOne: async () => 'red' } },
  });
  expect(await server.yard.slash('pick')).toBe('very red');
});

test('a picker takes choices with commas, and a plugin learns when none is picked', async () => {
  const plugin = api.definePlugin({
    name: 'picky',
    description: 'x',
    provide: ({ asks }) => ({
      slash: {
        pick: {
          description: 'x',
          run: async (_text, { rig }) => JSON.stringify(await asks.pickSeveral(rig, 'Which?', ['a, b', 'c', 'dog'])),
        },
      },
    }),
  });
  await using server = await testServer({ plugins: [plugin] });
  const rig = await server.open();
  const picked = async (answer) => {
    const said = server.yard.slash('pick', { rig: rig.id });
    await rig.answer((await eventually(async () => (await rig.info()).asks[0])).id, answer);
    return JSON.parse(await said);
  };
  expect([await picked('d, A, b'), await picked([])]).toEqual([['a, b', 'dog'], []]);
});
