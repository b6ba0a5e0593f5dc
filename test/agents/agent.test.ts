import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REPORT_PATH } from '../../src/protocol/agents.js';
import { sharedChromium } from '../support/console.js';
import { CHECKOUT, scratch } from '../support/folders.js';
import { repository } from '../support/git.js';
import { collect, eventually, freshHome, ON_JAIL, ON_QEMU } from '../support/home.js';
import { httpServer, MAPPED, TRUSTING } from '../support/outside.js';
import { example, IMAGED, listPlugins } from '../support/plugins.js';
import { read } from '../support/project.js';
import { standInRegistry } from '../support/registry.js';
import { EVERYTHING } from '../support/scope.js';
import { onTerminal } from '../support/terminal.js';

const { signedIn } = sharedChromium();
const KEY = 'the-real-key-0123456789';

/** A server that knows the example plugin's agent, with that agent's registry and API. */
async function withHelper(settings) {
  const registry = await httpServer(standInRegistry(join(CHECKOUT, 'test/fixtures/agent')));
  const api = await httpServer(({ headers }, reply) => reply.end(headers['x-key'] === KEY ? 'known' : 'unknown'));
  const home = freshHome(settings + MAPPED, { ...TRUSTING, npm_config_registry: `http://127.0.0.1:${registry.port}/` });
  await listPlugins(home, ...IMAGED, 'rigyard/mcp', example('agent')).start();
  Object.assign(home.variables, { HELPER_KEY: KEY, HELPER_URL: `http://localhost:${api.port}` });
  const agentRig = async () => home.yard.rig((await home.yard.rigs()).find(({ agent }) => agent === 'helper').id);
  return { home, registry, api, agentRig };
}

const callMcp = (body) =>
  `curl -s rigyard.internal/mcp -H 'content-type: application/json' -H 'accept: application/json, text/event-stream' -d '${body}'`;
const CALL_API = 'curl -s -H "x-key: $HELPER_KEY" "$HELPER_URL"';

test('a headless agent runs as user, with a key that it never holds, and its work is taken only when asked', async () => {
  const { home, api, agentRig } = await withHelper(ON_JAIL);
  const cwd = repository();
  const HOME = scratch({
    '.helper/INSTRUCTIONS.md': 'Be brief.',
    '.helper/settings.json': '{"theme": "dark", "apiKey": "sesame"}',
    '.helper/login.json': 'a subscription',
  });
  const env = { HOME };
  const run = (prompt, ...flags) => home.cli(['agent', ' Helper', ...flags, '--', '-p', prompt], { cwd, env });

  const first = await run(`whoami; ${CALL_API}; env; ls ~/.helper; cat ~/.helper/*; echo made >made.txt; exit 7`);
  expect(first, first.stderr).toMatchObject({ status: 7, stdout: expect.stringMatching(/^user\nknown/) });
  expect(first.stdout).toMatch(/Be brief\..*"theme": "dark"/s);
  expect(first.stdout).not.toMatch(new RegExp(`${KEY}|sesame|login|subscription`));
  expect(first.stderr).toMatch(/made\.txt +\| +1 \+/);
  expect(existsSync(join(cwd, 'made.txt'))).toBe(false);

  const rig = await agentRig();
  expect((await rig.egress()).allow).toEqual([]);
  const reports = (await home.events(rig, 'GuestReported')).map(({ data }) => [data.kind, data.text.slice(0, 6)]);
  expect(reports).toEqual([
    ['prompt', 'whoami'],
    ['tool', 'whoami'],
    ['turn_ended', ''],
  ]);
  expect(JSON.stringify(await collect(rig.history()))).not.toContain(KEY);

  writeFileSync(join(cwd, 'later.txt'), 'from the host');
  expect(await run('cat later.txt', '--apply')).toMatchObject({ status: 0, stdout: 'from the host' });
  expect([read(cwd, 'made.txt'), await home.yard.rigs()]).toEqual(['made\n', [expect.anything()]]);

  // No other rig has the key, even with its placeholder and the same port, and no other person reaches the agent's.
  const [{ placeholder }] = await rig.secrets();
  const other = await home.rig({ host_ports: [api.port] });
  const borrowed = await other.exec(`curl -s -H 'x-key: ${placeholder}' localhost:${api.port}; echo "<$HELPER_KEY>"`);
  expect(borrowed.stdout).toBe('unknown<>\n');
  const { yard } = await home.principal({ name: 'ada', kind: 'person' });
  await expect(yard.rig(rig.id).info()).rejects.toMatchObject({ code: 'not_found' });

  // Only a rig with an agent inside is answered at that name, and only with three tools.
  const listing = callMcp('{"jsonrpc":"2.0","id":1,"method":"tools/list"}');
  const tools = [...(await rig.exec(listing)).stdout.matchAll(/"name":"(\w+_(?:use|ask|fork))"/g)];
  expect(tools.map(([, name]) => name).sort()).toEqual(['browser_use', 'computer_use', 'rig_ask']);
  expect((await other.exec(listing)).stdout).not.toContain('browser_use');
  expect((await rig.exec('curl -s rigyard.internal/v1/rigs')).stdout).toMatch(/This host has only/);

  const flood = `curl -s -w '%{http_code}\\n' -o /dev/null -d '{"prompt": "${'a'.repeat(3000)}"}' 'rigyard.internal${REPORT_PATH}prompt#[1-601]'`;
  expect((await rig.exec(flood)).stdout).toMatch(/^204\n[^]*429\n/);
  expect((await home.events(rig, 'GuestReported')).at(-1).data.text.length).toBeLessThan(2100);
});

test('on a terminal, saved files follow, a refused host is asked about, and the command attaches again', async () => {
  const { home, agentRig } = await withHelper(ON_JAIL);
  const { port } = await httpServer();
  const cwd = repository();
  const first = onTerminal(home, ['agent', 'helper'], cwd);
  await first.type('turn 1> ', 'until cat saved.txt 2>/dev/null; do sleep 0.1; done\r');
  writeFileSync(join(cwd, 'saved.txt'), 'just saved\n');
  await first.type('turn 2> ', `curl -s http://a.test:${port}/page >page.txt\r`);
  await first.type('always / no?', 'once\r');
  const question = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"rig_ask","arguments":{"question":"Colour?"}}}`;
  await first.type('turn 3> ', `${callMcp(question)}\r`);
  await first.type('Your answer?', 'teal\r');
  await first.type('owner says: teal', '');
  await eventually(() => first.screen.includes('turn 4> '));
  const { page } = await signedIn(home.yard, `rigs/${(await agentRig()).id}`);
  await page.getByText('turn 4>').waitFor();
  await first.type('', '\x1d');
  await first.type('yes / no / diff', 'no\r');
  expect([await first.status, existsSync(join(cwd, 'page.txt'))]).toEqual([0, false]);

  const second = onTerminal(home, ['agent', 'helper'], cwd);
  await second.type('turn 4> ', 'quit\r');
  await second.type('yes / no / diff', ' Y\r');
  expect([await second.status, read(cwd, 'page.txt')]).toEqual([3, 'hello /page']);
  const rig = await agentRig();
  expect(await home.events(rig, 'AskOpened')).toHaveLength(2);
  await rig.close();
  expect(await home.yard.secrets()).toEqual([]);
});

test.runIf(EVERYTHING)('a turn is undone with the memory of it, and the agent outlasts the server', async () => {
  const { home, registry, agentRig } = await withHelper(ON_QEMU);
  const cwd = repository();
  const first = onTerminal(home, ['agent', 'helper'], cwd);
  await first.type('turn 1> ', 'echo one >>turns\r');
  const rig = await agentRig();
  const stepAfter = async (turns) => {
    const last = await eventually(async () => (await home.events(rig, 'GuestReported'))[3 * turns - 1]);
    await eventually(async () => (await rig.steps()).some(({ action_id }) => action_id === last.data.report_id));
  };
  await stepAfter(1);
  await first.type('turn 2> ', 'echo two >>turns\r');
  await stepAfter(2);
  await first.type('turn 3> ', '');
  expect((await home.cli(['undo', rig.id])).status).toBe(0);
  await first.type('turn 2> ', '\x1d');
  await first.type('yes / no / diff', 'no\r');
  await first.status;

  await home.stop();
  await home.start();
  const second = onTerminal(home, ['agent', 'helper'], cwd);
  await second.type('turn 2> ', `${CALL_API} >>turns\r`);
  await second.type('turn 3> ', 'quit\r');
  await second.type('yes / no / diff', 'yes\r');
  expect([await second.status, read(cwd, 'turns')]).toEqual([3, 'one\nknown']);

  const asked = registry.requests.length;
  const elsewhere = await home.cli(['agent', 'helper', '--', '-p', 'ls own.txt turns'], {
    cwd: repository({ 'own.txt': '' }),
  });
  expect([elsewhere.stdout, registry.requests.length]).toEqual(['own.txt\n', asked]);
});
