import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, InMemoryTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, test } from 'vitest';
import { createMcpServer } from '../../src/plugins/mcp/mcp-server.js';
import { catalogueOf } from '../../src/plugins/mcp/catalogue.js';
import { EVERYTHING, SURFACES } from '../support/scope.js';
import { CHECKOUT, scratch } from '../support/folders.js';
import { collect, freshHome, ON_JAIL, ON_QEMU, sharedServer } from '../support/home.js';
import { lendKit } from '../support/image-stock.js';
import { connect, overStdio } from '../support/mcp.js';

function overHttp(home, token, headers = {}, mode = 'legacy') {
  const requestInit = { headers: { authorization: `Bearer ${token}`, ...headers } };
  return connect(new StreamableHTTPClientTransport(new URL('/mcp', home.url), { requestInit }), mode);
}

test("with no server, an agent runs a project's tests in a virtual machine, and leaves nothing", async () => {
  const home = freshHome(ON_QEMU);
  const command = join(CHECKOUT, 'scripts/rigyard');
  const { client, exec } = await connect(
    new StdioClientTransport({ command, args: ['mcp'], cwd: join(CHECKOUT, 'test/fixtures/project'), env: home.env }),
  );
  expect((await exec('node --test')).text).toMatch(/exited with 0.*pass 1/s);
  await client.close();
  await expect.poll(() => home.serverFile()).toBeUndefined();
  expect(await home.leftovers()).toEqual([]);
});

// Each transport and each way of negotiating runs by default, though not every pair.
describe.each([
  ['stdio', 'legacy'],
  ['http', 'auto'],
  ...(EVERYTHING
    ? [
        ['stdio', 'auto'],
        ['http', 'legacy'],
      ]
    : []),
])('over %s, negotiating %s', (kind, mode) => {
  const home = sharedServer();
  let count = 0;
  async function agent() {
    const conversation = `c${++count}`;
    const { token } = await home.principal({ name: 'bot', kind: 'agent', conversation });
    const session =
      kind === 'http'
        ? overHttp(home, token, {}, mode)
        : overStdio(home, { args: ['--conversation', conversation], mode });
    return { ...(await session), conversation };
  }

  test('every schema is a plain object, whose arrays declare their items', async () => {
    const { tools } = await (await agent()).client.listTools();
    expect(tools.map(({ name }) => name)).toEqual([
      'terminal_use',
      'browser_use',
      'computer_use',
      'mobile_use',
      'ios_use',
      'rig_list',
      'rig_close',
      'rig_fork',
      'rig_ask',
    ]);
    expect(JSON.stringify(tools)).not.toMatch(/oneOf|anyOf|allOf|\$ref/);
    // Playwright MCP's size is that on stdio, where no tool takes a conversation.
    const asOnStdio = JSON.stringify(tools, (key, part) => (key === 'conversation' ? undefined : part));
    expect(asOnStdio.length).toBeLessThan(21_199);
    for (const { description, inputSchema } of tools.slice(0, 3)) {
      expect(description.length).toBeLessThanOrEqual(2048);
      const { enum: actions, description: rest } = inputSchema.properties.action;
      expect(actions.filter((name) => !(description + rest).includes(` ${name}(`))).toEqual([]);
    }
    const isHarmless = ({ annotations: hints }) =>
      hints.openWorldHint === false && (hints.readOnlyHint || hints.destructiveHint === false);
    expect(tools.flatMap((tool) => (isHarmless(tool) ? [] : tool.name))).toEqual([
      'mobile_use',
      'ios_use',
      'rig_close',
    ]);
    const arrays = [];
    JSON.stringify(tools, (_key, part) => (part?.type === 'array' && arrays.push(part), part));
    expect(arrays.filter(({ items }) => !items?.type)).toEqual([]);
    for (const { inputSchema } of tools) {
      expect(inputSchema.type).toBe('object');
      for (const field of Object.values(inputSchema.properties)) expect(field.type).toEqual(expect.any(String));
    }
  });

  test('five first calls share one rig, the one that a person opens there', async () => {
    const { exec, conversation } = await agent();
    await Promise.all([1, 2, 3, 4, 5].map((n) => exec(`touch ${n}`)));
    const rig = await home.rig({ conversation });
    expect((await rig.exec('ls | wc -l')).stdout).toBe('5\n');
    expect((await rig.info()).opened_by).toEqual({
      name: kind === 'http' ? 'bot' : 'test client@owner',
      kind: 'agent',
      person: 'owner',
    });

    await rig.takeControl();
    expect(await exec('true')).toEqual({ isError: true, text: expect.stringContaining('owner has control') });
    await rig.releaseControl();
    expect((await exec('true')).text).toContain('handed back');
  });

  test('after a close, the next reply says that the disk is gone', async () => {
    const { exec, call } = await agent();
    await exec('touch file');
    expect((await call('rig_list')).text).toMatch(/^rig_\w+: terminal, slot default; ready/);
    expect((await call('rig_close')).isError).toBe(false);
    expect((await exec('test -e file')).text).toMatch(/closed on request.*disk is gone.*exited with 1/s);
  });

  test('loose arguments are read as meant, and a malformed one opens no rig', async () => {
    const { call, exec } = await agent();
    expect(await call('terminal_use', { action: 'exec' })).toEqual({
      isError: true,
      text: expect.stringContaining('command: required'),
    });
    expect((await call('rig_list')).text).toContain('no rigs');
    expect((await exec('sleep 60', { timeout_ms: '3', cwd: null, slot: null })).text).toContain('timed out');
    await exec('echo a a >twice');
    const edit = async (replace_all) =>
      (await call('terminal_use', { action: 'edit_file', path: 'twice', old_text: 'a', new_text: 'b', replace_all }))
        .isError;
    expect([await edit('false'), await edit('true')]).toEqual([true, false]);
  });

  test("a guest's words are capped and fenced, in errors too", async () => {
    const { exec, call } = await agent();
    const { text } = await exec('seq 1000000');
    expect(text.length).toBeLessThanOrEqual(30_000);
    expect(text).toMatch(/<untrusted-(\w+) .*\n1000000\n<\/untrusted-\1>\nThe middle of stdout was cut/s);
    expect((await call('terminal_use', { action: 'read_file', path: 'obey me' })).text).toMatch(
      /^not_found: [^<]*<untrusted-.*obey me/s,
    );
  });

  test('cancelling a call ends its command, and keeps its notices for the next', async () => {
    const { call, exec, conversation } = await agent();
    const rig = await home.rig({ conversation });
    const cancel = new AbortController();
    const calling = call('terminal_use', { action: 'exec', command: 'sleep 301' }, { signal: cancel.signal }).catch(
      () => {},
    );
    const sleeps = async () => (await rig.exec('pgrep -xc sleep')).stdout;
    await expect.poll(sleeps).toBe('1\n');
    cancel.abort();
    await calling;
    await expect.poll(sleeps).toBe('0\n');
    const told = async () => (await exec('true')).text.match(/No project was copied|is a jail/g);
    expect([await told(), await told()]).toEqual([
      [...(kind === 'stdio' ? ['No project was copied'] : []), 'is a jail'],
      null,
    ]);
  });
});

describe('conversations', () => {
  const home = sharedServer();

  test("over HTTP: the token's, else the header's, else the argument's, else the token's name", async () => {
    const scoped = await home.principal({ name: 'a', kind: 'agent', conversation: 'token' });
    const free = await home.principal({ name: 'name', kind: 'agent' });
    const header = { 'rigyard-conversation': 'header' };
    await (await overHttp(home, scoped.token, header)).exec('true', { conversation: 'argument' });
    await (await overHttp(home, free.token, header)).exec('true', { conversation: 'argument' });
    await (await overHttp(home, free.token)).exec('true', { conversation: 'argument' });
    await (await overHttp(home, free.token)).exec('true');
    expect((await home.yard.rigs()).map(({ conversation }) => conversation)).toEqual([
      'token',
      'header',
      'argument',
      'name',
    ]);
  });

  test("over HTTP, two people's agents of one name get a conversation each", async () => {
    for (const person of ['ann', 'ben']) {
      const { token } = await home.principal({ name: 'twin', kind: 'agent', person });
      expect((await (await overHttp(home, token)).exec(`touch ${person}; echo "[$(ls)]"`)).text).toContain(
        `[${person}]`,
      );
    }
  });

  test('on stdio each launch is its own, takes its folder unless that is a home, and ends with its client', async () => {
    const folder = scratch({ 'mine.txt': '' });
    const inProject = await overStdio(home, { cwd: folder });
    const inHome = await overStdio(home, { cwd: folder, env: { HOME: folder } });
    expect((await inProject.exec('ls')).text).toContain('mine.txt');
    expect((await inHome.exec('ls')).text).toContain('printed nothing');
    const [id] = /rig_\w+/.exec((await inProject.call('rig_list')).text);
    expect(await collect(home.yard.audit({ rig: id, type: 'ActionStarted' }))).toMatchObject([
      { by: { name: 'test client@owner' } },
    ]);
    await inProject.client.close();
    await expect.poll(async () => (await home.yard.rig(id).info()).state).toBe('closed');
  });
});

test('an agent on stdio goes on with its rig after its server is killed', async () => {
  const home = freshHome();
  const { exec } = await overStdio(home);
  await exec('echo kept >file');
  process.kill(home.serverFile().pid, 'SIGKILL');
  await expect.poll(async () => (await exec('cat file')).text).toContain('kept');
});

test('while an image is built, the tools are listed, and a call that is given up and made again joins the one build', async () => {
  const folder = scratch({
    mmdebstrap: '#!/bin/sh\necho "$*" >>"$0.runs"\necho "I: downloading packages" >&2\nexec sleep 600\n',
  });
  chmodSync(join(folder, 'mmdebstrap'), 0o755);
  const home = freshHome(ON_JAIL, { PATH: `${folder}:${process.env.PATH}`, RIGYARD_CACHE: await lendKit(scratch()) });
  const { client, call } = await overStdio(home);
  for (let attempt = 0; attempt < 2; attempt++) {
    const giveUp = new AbortController();
    const onprogress = ({ message }) => message.endsWith('downloading packages') && giveUp.abort('Enough.');
    await expect(
      call('terminal_use', { action: 'exec', command: 'true' }, { signal: giveUp.signal, onprogress }),
    ).rejects.toThrow('Enough.');
    expect((await client.listTools()).tools[0].name).toBe('terminal_use');
  }
  expect((await call('rig_list')).text).toMatch(/^rig_\w+: terminal, slot default; booting \(building[^\n]*$/);
  expect(readFileSync(join(folder, 'mmdebstrap.runs'), 'utf8').trim().split('\n')).toHaveLength(1);
});

test('a client whose revision has no field of several choices is not sent one', async () => {
  const ask = { id: 'ask_1', rig: 'r', state: 'pending', topic: 'plugin', person: null, reason: null };
  const yard = {
    hasPerson: async () => true,
    askInfo: async (_rig, _id, waiting) => ({
      ...ask,
      question: 'Which?',
      choices: ['a', 'b'],
      several: true,
      ...(waiting && { state: 'closed', answer: null }),
    }),
  };
  const forms = [];
  for (const revision of ['2025-06-18', '2025-11-25']) {
    const [near, far] = InMemoryTransport.createLinkedPair();
    await createMcpServer({ catalogue: () => catalogueOf(SURFACES, false), version: '1' }, () => yard).connect(far);
    const client = new Client(
      { name: 'old', version: '1' },
      { capabilities: { elicitation: {} }, supportedProtocolVersions: [revision] },
    );
    client.setRequestHandler('elicitation/create', async () => (forms.push(revision), { action: 'cancel' }));
    await client.connect(near);
    await client.callTool({ name: 'rig_ask', arguments: { ask: 'r/ask_1' } }).finally(() => client.close());
  }
  expect(forms).toEqual(['2025-11-25']);
});

test('a long boot reports its stage in time, and a retry joins it', async () => {
  const rig = { id: 'r', state: 'booting', stage: 'building the image', close_reason: null, asks: [] };
  const yard = {
    conversation: async () => 'c',
    check: async () => 'exec',
    list: async () => [],
    open: async () => ({ ...rig }),
    changed: () => new Promise(() => {}),
    act: async (id) => ({ text: `ran on ${id}` }),
  };
  const [near, far] = InMemoryTransport.createLinkedPair();
  await createMcpServer(
    { catalogue: () => catalogueOf(SURFACES, false), version: '1', bootWaitMs: 50 },
    () => yard,
  ).connect(far);
  const { call, exec } = await connect(near);
  const stages = [];
  const first = await call(
    'terminal_use',
    { action: 'exec', command: 'true' },
    { onprogress: ({ message }) => stages.push(message) },
  );
  expect([first.text, stages]).toEqual([
    expect.stringMatching(/still booting \(building the image\).*again/),
    ['building the image'],
  ]);
  rig.state = 'ready';
  expect((await exec('true')).text).toBe('ran on r');
});
