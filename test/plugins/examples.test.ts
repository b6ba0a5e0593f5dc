import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CHECKOUT, makeFolder } from '../support/folders.js';
import { eventually, Home } from '../support/home.js';
import { overStdio } from '../support/mcp.js';
import { example, IMAGED, listPlugins } from '../support/plugins.js';
import { removeTree } from '../../src/plugin/remove-tree.js';

const NAMES = readdirSync(join(CHECKOUT, 'examples/plugins')).flatMap((file) => /^(\w+)\.ts$/.exec(file)?.[1] ?? []);
const home = new Home();
let inbox;

beforeAll(async () => {
  inbox = makeFolder();
  writeFileSync(join(inbox, 'early'), '');
  home.create(
    `[rigs]\nbackend = "jail"\nmemory_budget = "100GB"\nallowed_backends = ["jail", "gentle"]\n[inbox]\nfolder = "${inbox}"\n`,
  );
  await listPlugins(
    home,
    ...IMAGED,
    'rigyard/mcp',
    ...NAMES.map((name) => ({ use: example(name), policy: name === 'hook' })),
  ).start();
});
afterAll(() => Promise.all([home.remove(), removeTree(inbox)]));

test('all load together', async () => {
  const { plugins, findings } = await home.yard.plugins();
  expect([plugins.length, findings]).toEqual([4 + NAMES.length, []]);
});

test('an action, whose guest text is fenced', async () => {
  const { kernel, text } = await (await home.rig()).act({ action: 'kernel' });
  expect([kernel, text]).toEqual(['Linux\n', expect.stringMatching(/The guest has answered.*kernel.*Linux/s)]);
});

test('a surface with a driver, through its own tool', async () => {
  const { call } = await overStdio(home);
  await call('tally_use', { action: 'count' });
  expect((await call('tally_use', { action: 'count' })).text).toContain('The tally is 2.');
});

test('a backend that does not enclose is confirmed, runs commands, and parks', async () => {
  const rig = home.yard.rig((await home.yard.start({ surface: 'terminal', backend: 'gentle' })).id);
  await rig.answer((await eventually(async () => (await rig.info()).asks[0])).id, 'yes');
  await rig.park();
  expect((await rig.exec('nice')).stdout).toBe('19\n');
  await rig.close();
});

test('a hook allows, refuses, and asks once for each call', async () => {
  const { yard } = await home.principal({ name: 'bot', kind: 'agent' });
  const rig = await home.rig({}, yard);
  const owners = home.yard.rig(rig.id);
  const write = (path, as = rig) => as.act({ action: 'write_file', path, content: 'x' });
  await write('other');
  await expect(write('LICENSE')).rejects.toThrow('The policy careful refuses write_file: the licence stays');
  await write('LICENSE', owners);
  const answered = async (answer) => {
    const outcome = write('.env').then(
      () => 'done',
      ({ message }) => message,
    );
    await owners.answer((await eventually(async () => (await rig.info()).asks[0])).id, answer);
    return outcome;
  };
  expect([await answered('yes'), await answered('no')]).toEqual(['done', expect.stringContaining('owner said no')]);
  expect(await home.events(rig, 'ActionRefused')).toHaveLength(2);
});

test('events, a projection and routes, with their roles', async () => {
  const viewer = await home.principal({ name: 'vic', kind: 'person', role: 'viewer' });
  await home.yard.callPlugin('notes', 'POST', '/notes', { text: 'first' });
  await expect(viewer.yard.callPlugin('notes', 'POST', '/notes', { text: 'x' })).rejects.toMatchObject({
    code: 'forbidden',
  });
  await expect(home.yard.callPlugin('notes', 'POST', '/notes')).rejects.toThrow('text: required');
  expect(await viewer.yard.callPlugin('notes', 'GET', '/notes')).toEqual([{ workspace: 'default', text: 'first' }]);
  expect((await home.yard.auditPage({ type: 'notes.Noted' })).events).toMatchObject([{ by: { name: 'plugin:notes' } }]);
  expect((await home.yard.verifyAudit()).fault).toBeNull();
});

test('a front acts as its caller, who needs a token', async () => {
  const rig = await home.rig();
  const { token } = await home.principal({ name: 'far', kind: 'person', workspace: 'other' });
  expect((await home.http('GET', '/rigs.txt')).text).toContain(`${rig.id} ready`);
  expect((await home.http('GET', '/rigs.txt', { token })).text).toBe('');
  expect((await home.http('GET', '/rigs.txt', { token: '' })).status).toBe(401);
});

test('a command, and an option', async () => {
  const rig = home.yard.rig((await home.cli(['open', '--small'])).stdout.trim());
  expect((await rig.info()).memory_bytes).toBe(256 * 1024 ** 2);
  expect((await home.cli(['count', 'terminal'])).stdout).toBe('1\n');
  expect((await home.cli(['--help'])).stdout).toContain('count the live rigs');
  await rig.close();
});

test('a slash command with a picker of several', async () => {
  const here = await home.rig();
  const a = await home.rig();
  const b = await home.rig();
  const said = home.yard.slash('/Tidy', { rig: here.id });
  const ask = await eventually(async () => (await here.info()).asks[0]);
  await expect(here.answer(ask.id, 'nothing')).rejects.toThrow('expected one of');
  await here.answer(ask.id, `${b.id.toUpperCase()} , ${a.id}`);
  expect([await said, (await a.info()).state, (await here.info()).state]).toEqual(['Closed 2.', 'closed', 'ready']);
});

test("a watch, a child process, progress, output, and a rig's folder", async () => {
  const rig = await home.rig();
  expect((await rig.act({ action: 'sum_up' })).changes).toBe(1);
  writeFileSync(join(inbox, 'late'), '');
  await eventually(async () => (await rig.act({ action: 'sum_up' })).changes === 2);
  const told = [];
  await rig.stream(
    { action: 'sum_up' },
    { onProgress: (text) => told.push(text), onOutput: (_channel, bytes) => told.push(String(Buffer.from(bytes))) },
  );
  expect(told).toEqual(['reading the journal', '1\n', '2\n']);
  const folder = join(home.folder, 'plugin-data/inbox/rigs', rig.id);
  expect(readdirSync(folder)).toEqual(['sum']);
  await rig.close();
  await eventually(() => !existsSync(folder));
});

test("a watchdog supersedes a command: the caller gets the successor's outcome, and the log shows both", async () => {
  home.configure('[rigs]\nbackend = "jail"\n[watchdog]\npatience = "2 s"\n');
  await home.yard.reload();
  const rig = await home.rig();
  expect((await rig.exec('sleep 600')).stdout).toContain('It hung.');
  const [first, second] = (await home.events(rig, 'ActionStarted')).map(({ data }) => data);
  expect(second.supersedes).toMatchObject({ action_id: first.action_id, plugin: 'watchdog' });
  expect(await home.events(rig, 'ActionEnded')).toHaveLength(2);
});
