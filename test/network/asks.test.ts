import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CLI, eventually, ON_JAIL, sharedServer } from '../support/home.js';
import { httpServer, MAPPED, TRUSTING } from '../support/outside.js';
import { onTerminal } from '../support/terminal.js';

const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);
const reason = 'To fetch a page';

test.each([
  ['once', [true, false, false]],
  ['This Conversation ', [true, true, false]],
  ['always', [true, true, true]],
  ['no', [false, false, false]],
])('the answer %j reaches this rig, its conversation and its workspace: %j', async (answer, expected) => {
  const { port } = await httpServer();
  const rigs = [
    await home.rig({ conversation: answer }),
    await home.rig({ conversation: answer, slot: 'b' }),
    await home.rig(),
  ];
  const { id } = await rigs[0].ask({ hosts: [`a.test:${port}`, `b.test:${port}`], reason });
  await rigs[0].answer(id, answer);
  const reached = rigs.map(
    async (rig) => (await rig.exec(`curl -fs a.test:${port} && curl -fs b.test:${port}`)).exit_code === 0,
  );
  expect(await Promise.all(reached)).toEqual(expected);
});

test('the first answer wins, a repeated ask is one ask, and closing the rig closes the rest', async () => {
  const rig = await home.rig({ allow: ['*.a.test'] });
  const ada = await home.principal({ name: 'ada', kind: 'person' });
  const vic = await home.principal({ name: 'vic', kind: 'person', role: 'viewer' });
  expect(await rig.ask({ hosts: ['x.a.test'], reason })).toBeNull();
  const ask = await rig.ask({ hosts: ['x.a.test', 'B.test'], reason });
  expect([ask.allow, (await rig.ask({ hosts: ['b.test'], reason: 'again' })).id]).toEqual([['b.test'], ask.id]);
  await expect(vic.yard.rig(rig.id).answer(ask.id, 'once')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(ada.yard.rig(rig.id).answer(ask.id, 'always')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(rig.answer(ask.id, 'yes')).rejects.toThrow('answer: expected one of once, always, no');
  const outcomes = await Promise.allSettled(['no', 'once', 'no'].map((answer) => rig.answer(ask.id, answer)));
  expect(outcomes.map((each) => String(each.reason?.code ?? 'won')).sort()).toEqual([
    'ask_settled',
    'ask_settled',
    'won',
  ]);
  expect(await home.events(rig, 'AskAnswered')).toHaveLength(1);

  const choice = await rig.ask({ question: 'Which?', choices: ['Red', 'Rose'] });
  const line = await rig.ask({ question: 'Name?' });
  const open = await rig.ask({ question: 'More?' });
  await expect(rig.answer(choice.id, 'r')).rejects.toMatchObject({ code: 'invalid' });
  expect([(await rig.answer(choice.id, 'RED')).answer, (await rig.answer(line.id, ' Žofie ')).answer]).toEqual([
    'Red',
    'Žofie',
  ]);
  const waiting = rig.askInfo(open.id, { wait: true });
  await rig.close();
  expect([(await waiting).state, await home.yard.asks()]).toEqual(['closed', []]);
});

describe.each(['legacy', 'auto'])('rig_ask, negotiating %s', (mode) => {
  async function agent(transport, reply?) {
    const client = new Client(
      { name: 'asker', version: '1' },
      { versionNegotiation: { mode }, capabilities: reply ? { elicitation: {} } : {} },
    );
    const forms = [];
    if (reply) client.setRequestHandler('elicitation/create', async ({ params }) => (forms.push(params), reply));
    await client.connect(transport);
    onTestFinished(() => client.close());
    const call = async (name, args) =>
      (await client.callTool({ name, arguments: args }, { timeout: 240_000 })).content[0].text;
    return { forms, call, exec: (command) => call('terminal_use', { action: 'exec', command }) };
  }
  const stdio = (env = {}, args = []) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp', ...args],
      cwd: '/',
      env: { ...home.env, ...env },
    });
  const accept = { action: 'accept', content: { answer: 'once' } };

  test('reaches the person by elicitation', async () => {
    const { port } = await httpServer();
    const { forms, call, exec } = await agent(stdio(), accept);
    expect(await exec(`curl -s a.test:${port}`)).toContain('call rig_ask');
    expect(await call('rig_ask', { hosts: `["a.test:${port}"]`, reason })).toMatch(/^allowed: owner allows/);
    expect(forms).toMatchObject([
      {
        message: expect.stringContaining(reason),
        requestedSchema: { properties: { answer: { enum: ['once', 'conversation', 'always', 'no'] } } },
      },
    ]);
    expect(await exec(`curl -s a.test:${port}`)).toContain('hello /');
    expect(await (await agent(stdio(), { action: 'decline' })).call('rig_ask', { hosts: ['b.test'], reason })).toMatch(
      /^refused/,
    );
  });

  test('is pending without it, until `rigyard asks` answers on a terminal', async () => {
    const { call, exec } = await agent(stdio({}, ['--allow', 'a.test']));
    expect(await call('rig_ask', { hosts: ['a.test'], reason })).toMatch(/^allowed/);
    const text = await call('rig_ask', { hosts: ['b.test'], reason: 'Trust me\x1b[2J' });
    expect(text).toMatch(/^pending: .*`rigyard asks`/);
    expect(text).not.toMatch(/ry_|http/);
    const [ask] = /ask_\w+/.exec(text);
    expect((await home.cli(['asks'], { input: 'always\n' })).stdout).toContain(ask);
    expect(await home.yard.asks()).toHaveLength(1);

    const terminal = onTerminal(home, ['asks']);
    await terminal.type('/ no?', 'what\r');
    await terminal.type('/ no?', 'O\r');
    expect([await terminal.status, terminal.screen.includes('Trust me\\u001b[2J')]).toEqual([0, true]);
    expect(await call('rig_ask', { ask })).toMatch(/^allowed/);
    expect(await exec('true')).toContain(`owner has answered your ask ${ask}: once`);
    expect(await exec('true')).not.toContain(ask);
  });

  test("an agent's token cannot answer through its own client", async () => {
    const { token } = await home.principal({ name: 'bot', kind: 'agent', conversation: mode });
    const overHttp = new StreamableHTTPClientTransport(new URL('/mcp', home.url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    });
    for (const transport of [stdio({ RIGYARD_URL: home.url, RIGYARD_TOKEN: token }), overHttp]) {
      const { forms, call } = await agent(transport, accept);
      expect([await call('rig_ask', { hosts: ['b.test'], reason }), forms]).toEqual([
        expect.stringMatching(/^pending/),
        [],
      ]);
      await call('rig_close', {});
    }
  });
});

test('`run` asks on its terminal, once for each host, and holds the connection meanwhile', async () => {
  const { port } = await httpServer();
  const command = [
    '--',
    'sh',
    '-c',
    `curl -s a.test:${port}/1 a.test:${port}/2 b.test:${port} b.test:${port}; echo; echo more; read word; echo "got $word"`,
  ];
  const terminal = onTerminal(home, ['run', ...command]);
  await terminal.type('/ no?', 'once\r');
  await terminal.type('/ no?', 'no\r');
  await terminal.type('more', 'typed\r');
  expect(await terminal.status).toBe(0);
  expect(terminal.screen).toMatch(/hello \/1hello \/2.*refused b.test.*got typed/s);
  expect(terminal.screen.split('May the rig reach')).toHaveLength(3);

  const quiet = onTerminal(home, ['run', '--no-ask', '--', 'curl', '-fs', `a.test:${port}`]);
  expect([await quiet.status, quiet.screen.includes('May the rig')]).toEqual([22, false]);
  expect(await home.cli(['run', '--', 'curl', '-fs', `a.test:${port}`], { input: 'once\n' })).toMatchObject({
    status: 22,
    stderr: expect.stringContaining(`add --allow a.test:${port}`),
  });
});

describe('a rig that is opened with --ask', () => {
  async function open() {
    const rig = home.yard.rig((await home.cli(['open', '--ask'])).stdout.trim());
    onTestFinished(() => rig.close());
    const pending = async (count) => {
      await eventually(async () => (await rig.info()).asks.length === count);
      return (await rig.info()).asks;
    };
    return { rig, pending };
  }

  test('holds the connections to a refused host on one ask, and does not ask again after a no', async () => {
    const { port } = await httpServer();
    const { rig, pending } = await open();
    const allowed = rig.exec(`curl -s -Z --parallel-immediate 'a.test:${port}/[1-3]'`);
    await rig.answer((await pending(1))[0].id, 'once');
    expect((await allowed).stdout.match(/hello/g)).toHaveLength(3);

    const denied = rig.exec(`curl -s b.test:${port} b.test:${port}`);
    await rig.answer((await pending(1))[0].id, 'no');
    expect((await denied).stdout.match(/refused b.test/g)).toHaveLength(2);
    const asked = (await home.events(rig, 'AskOpened')).map(({ data }) => data.allow);
    expect(asked).toEqual([[`a.test:${port}`], [`b.test:${port}`]]);
  });

  test('has at most ten such asks, and lets a connection pass once a rule allows it', async () => {
    const { port } = await httpServer();
    const { rig, pending } = await open();
    const held = rig.exec(`curl -s -Z --parallel-immediate 'h[1-10].a.test:${port}'`);
    await pending(10);
    expect((await rig.exec(`curl -s b.test:${port}`)).refused).toHaveLength(1);
    await rig.setEgress(['*.a.test:*']);
    expect((await held).stdout.match(/hello/g)).toHaveLength(10);
  });
});
