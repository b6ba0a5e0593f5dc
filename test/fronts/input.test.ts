import { readdirSync, readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { z } from 'zod';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { Rigyard } from '../../src/client/index.js';
import { sendBody } from '../../src/plugin/guest.js';
import { PROJECT_STEPS } from '../../src/protocol/project.js';
import { ROUTES } from '../../src/protocol/routes/index.js';
import { makeFolder } from '../support/folders.js';
import { connect } from '../support/mcp.js';
import { SURFACES } from '../support/scope.js';
import { MINUTE, settle } from '../support/stand-in-core.js';
import { withListeningGuests } from '../support/stand-in-guest.js';
import { standInServer } from '../support/stand-in-server.js';

const overSocket = (request) => (rig, input) => rig.stream(request, { input });

/** The ways in which a caller streams bytes to a guest. `reader` is the file that reads them. */
const STREAMS = [
  { way: 'exec', reader: 'shared/shell/exec.ts', send: overSocket({ action: 'exec', command: 'bash' }) },
  { way: 'put_file', reader: 'shared/file-transfer.ts', send: overSocket({ action: 'put_file', path: 'a' }) },
  { way: 'an upload', send: (rig, input) => rig.upload('a', input) },
  {
    way: 'worktree_step',
    reader: 'shared/project/actions.ts',
    send: overSocket({ action: 'worktree_step', step: PROJECT_STEPS.find((step) => step !== 'version') }),
    isRecorded: false,
  },
  { way: 'sftp', reader: 'shared/shell/exec.ts', send: overSocket({ action: 'sftp' }), isRecorded: false },
  {
    way: 'port_connect',
    reader: 'shared/shell/ssh-actions.ts',
    send: overSocket({ action: 'port_connect', port: 80 }),
    isRecorded: false,
  },
  { way: 'pty_drop', reader: 'terminal/pty-clipboard.ts', send: overSocket({ action: 'pty_drop', name: 'a' }) },
  { way: 'save_drop', reader: 'computer/console-actions.ts', send: overSocket({ action: 'save_drop', name: 'a' }) },
  { way: "a plugin's stream", send: overSocket({ action: 'of_plugin' }) },
];
/** These have all their input in the request, which is refused as a whole. */
const PASTES = {
  pty_paste: { text: 'abc' },
  paste: { text: 'abc' },
  drop_at: null,
  offer_files: null,
  take_dragged: null,
  copy: null,
};
const VIEWS = ['terminal', 'view'];
/** Beside the views, the routes that take a WebSocket or a raw body, and what each passes on to a guest. */
const RAW_ROUTES = {
  'GET /v1/rigs/:id/actions': 'streams',
  'PUT /v1/rigs/:id/files': 'streams',
  'GET /v1/events': 'nothing',
  'GET /v1/rigs/:id/recording/live': 'nothing',
  'PUT /v1/images/desktop': 'nothing',
};

const actionsOf = (name) => SURFACES.find((surface) => surface.name === name).actions;
const of_plugin = {
  description: '',
  mutates: true,
  streamOnly: true,
  input: z.object({}),
  record: () => ({}),
  async run(_input, { guest, io, signal }) {
    using stream = guest.open('driver', { name: 'plugin' }, signal);
    await Promise.all([sendBody(stream, io.input), stream.readMessage()]);
    return { summary: 'Done.', fields: {} };
  },
};

function withRealActions(core) {
  withListeningGuests(core.backends.get('fake'));
  const surface = core.surfaces.get('terminal');
  const actions = { ...actionsOf('terminal'), save_drop: actionsOf('computer').save_drop, of_plugin };
  return { ...core, surfaces: new Map([['terminal', { ...surface, definition: { ...surface.definition, actions } }]]) };
}

const home = makeFolder();
let server;
let agents = 0;
beforeAll(async () => void (server = await standInServer(home, withRealActions)));
afterAll(() => server.stop().then(() => removeTree(home)));

/** An agent with a rig of its own, which the owner can take control of. */
async function setUp() {
  const name = `agent${++agents}`;
  const { id, token } = await server.yard.createToken({ name, kind: 'agent', conversation: name, expires_in: '1m' });
  const rig = await new Rigyard({ url: server.url, token }).open({ surface: 'terminal' });
  const live = await server.core.rigs.live((await server.core.sessions.ofToken(server.token)).caller, rig.id);
  const events = async (type) => (await server.core.events(rig.id)).filter((event) => event.type === type);
  const owners = server.yard.rig(rig.id);
  return {
    token,
    rig,
    owners,
    events,
    guest: server.core.backend.machines.get(live.rig.machine.machine_id).listener,
    outcome: async () => (await events('ActionEnded')).at(-1)?.data,
    holds: async () => (await events('ActionProgressed')).length,
    end: { revoked: () => server.yard.revokeToken(id), expired: () => server.core.clock.advance(MINUTE) },
    recording: async () => {
      const headers = { authorization: `Bearer ${server.token}` };
      return (await fetch(`${server.url}/v1/export?format=jsonl&rig=${rig.id}`, { headers })).text();
    },
  };
}

async function begin(send) {
  const scene = await setUp();
  const input = new PassThrough();
  const reply = send(scene.rig, input).catch((error) => error);
  input.write('first line\n');
  await expect.poll(() => scene.guest.received).toBe('first line\n');
  return { ...scene, input, reply };
}

function filesThatMatch(folder, pattern) {
  const root = packageFile(folder);
  const sources = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  return new Set(sources.filter((name) => pattern.test(readFileSync(`${root}/${name}`, 'utf8'))));
}

test('the table has every way in which bytes reach a guest', () => {
  const readers = filesThatMatch('src/surfaces', /(\bio\??|streaming\(\w+\))\.input\b/);
  expect(readers).toEqual(new Set(STREAMS.flatMap(({ reader }) => reader ?? [])));
  const rawRoutes = Object.keys(ROUTES).filter((name) => ROUTES[name].websocket || ROUTES[name].body === 'bytes');
  expect(new Set(rawRoutes)).toEqual(new Set(Object.keys(RAW_ROUTES)));
  expect(new Set(SURFACES.flatMap(({ views }) => Object.keys(views)))).toEqual(new Set(VIEWS));
  const known = [...STREAMS.map(({ way }) => way), ...Object.keys(PASTES)];
  for (const { actions } of SURFACES) {
    for (const [name, action] of Object.entries(actions)) {
      const { streamOnly, mutates } = action;
      if (streamOnly && mutates) expect(known).toContain(name);
      if (!PASTES[name]) continue;
      expect(mutates).toBe(true);
      expect(JSON.stringify(action.record(PASTES[name]))).toMatch(/^(?!.*abc).*:3\b/);
    }
  }
});

describe.each(STREAMS)('$way', ({ send, isRecorded = true }) => {
  test('input waits while a person has control, and is counted and recorded', async () => {
    const { owners, guest, input, reply, outcome, holds, recording } = await begin(send);
    await owners.takeControl();
    input.end('second line\n');
    await expect.poll(holds).toBe(1);
    await settle();
    expect(guest).toMatchObject({ received: 'first line\n', inputEnded: false });
    await owners.releaseControl();
    expect(await reply).not.toBeInstanceOf(Error);
    expect(guest.received).toBe('first line\nsecond line\n');
    expect(await outcome()).toMatchObject({ outcome: 'ok', result: { stdin_bytes: 23 } });
    expect((await recording()).includes(String.raw`first line\nsecond line`)).toBe(isRecorded);
  });

  test.each(['revoked', 'expired'])('it is cancelled when its token is %s', async (how) => {
    const { guest, input, reply, outcome, end } = await begin(send);
    await end[how]();
    await expect.poll(outcome).toMatchObject({ outcome: 'cancelled', result: { stdin_bytes: 11 } });
    input.end('second line\n');
    expect(await reply).toMatchObject({ code: 'unauthenticated' });
    await expect.poll(() => guest).toMatchObject({ received: 'first line\n', inputEnded: false, cancelled: 1 });
  });
});

test("the end of input waits too, and a rig's close loses neither its size nor its text", async () => {
  const { owners, guest, input, outcome, holds, recording } = await begin(STREAMS[0].send);
  await owners.takeControl();
  input.end();
  await expect.poll(holds).toBe(1);
  await owners.close();
  expect(guest.inputEnded).toBe(false);
  expect(await outcome()).toMatchObject({ outcome: 'cancelled', result: { stdin_bytes: 11 } });
  expect(await recording()).toContain('first line');
});

test('`stdin` is counted in the outcome too, and a paste is refused under control', async () => {
  const { rig, owners, outcome } = await setUp();
  await rig.act({ action: 'exec', command: 'cat', stdin: 'é' });
  expect(await outcome()).toMatchObject({ result: { stdin_bytes: 2 } });
  await owners.takeControl();
  await expect(rig.stream({ action: 'pty_paste', text: 'abc' })).rejects.toMatchObject({ code: 'control_held' });
});

test.each(VIEWS)("a %s's input is refused under control, counted, and ends with its token", async (view) => {
  const { rig, owners, token, events, end } = await setUp();
  const headers = { authorization: `Bearer ${token}` };
  const socket = new WebSocket(`${server.url}/v1/rigs/${rig.id}/${view}`, { headers });
  const frames = [];
  socket.on('message', (frame: Buffer) => frames.push(JSON.parse(String(frame))));
  const said = (...words) => expect.poll(() => frames.map(({ type, code }) => code ?? type)).toEqual(words);
  await said('opened');
  socket.send('{}');
  await said('opened', 'echo');
  await owners.takeControl();
  socket.send('{}');
  await said('opened', 'echo', 'control_held');
  await end.revoked();
  await said('opened', 'echo', 'control_held', 'unauthenticated');
  expect(await events('InputSent')).toMatchObject([{ data: { bytes: 1 } }]);
});

const OUTPUTS = {
  'a POST': ({ rig }) => rig.act({ action: 'exec', command: 'yes' }),
  'a download': async ({ rig }) => {
    for await (const _bytes of await rig.download('a'));
  },
  'a call over MCP': async ({ token }) => {
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    const { exec } = await connect(new StreamableHTTPClientTransport(new URL('/mcp', server.url), { requestInit }));
    const { isError, text } = await exec('yes');
    if (isError) throw new Error(text);
  },
};

describe.each(Object.keys(OUTPUTS))('%s', (way) => {
  test.each(['revoked', 'expired'])('is cancelled, and gives no more output, when its token is %s', async (how) => {
    const scene = await setUp();
    const reply = OUTPUTS[way](scene).catch((error) => error);
    await expect.poll(() => scene.guest.opened).toBe(1);
    await scene.end[how]();
    const error = await reply;
    expect(error).toBeInstanceOf(Error);
    expect(error.message + error.guestText).not.toContain('private output');
    await expect.poll(scene.outcome).toMatchObject({ outcome: 'cancelled' });
    await expect.poll(() => scene.guest.cancelled).toBe(1);
  });
});
