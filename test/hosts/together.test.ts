import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Rigyard } from '../../src/client/index.js';
import { Cluster, NAMES } from '../support/cluster.js';
import { sharedChromium } from '../support/console.js';
import { collect, eventually } from '../support/home.js';
import { httpServer, MAPPED } from '../support/outside.js';
import { startS3 } from '../support/s3.js';

const cluster = new Cluster();
const [a, b, c] = cluster.homes;
const { signedIn } = sharedChromium();
let s3;

// Only c has virtual machines, and much memory.
const rigsOf = (node) =>
  `[rigs]\nbackend = "jail"\nmemory_budget = "${node === 2 ? 20 : 4}GB"\nallowed_backends = ["jail"${node === 2 ? ', "qemu"' : ''}]\n`;

beforeAll(async () => {
  s3 = await startS3();
  await cluster.create({ settings: (node) => rigsOf(node) + MAPPED + s3.settings, variables: s3.variables });
});
afterAll(() => cluster.remove().finally(() => s3.stop()));

const hostOf = async (rig) => (await rig.info()).host;
const as = ({ token }, { url }) => new Rigyard({ url, token });

test('one conversation key gives one rig whichever servers race for it, and its rigs stay together', async () => {
  expect(new Set(cluster.homes.map(({ token }) => token)).size).toBe(1);
  const race = (requestOf) => Promise.all([a, b, c, a, b, c].map((home, index) => home.rig(requestOf(index))));
  expect(new Set((await race(() => ({ conversation: 'one', memory: '256MB' }))).map(({ id }) => id)).size).toBe(1);
  const slots = await race((index) => ({ conversation: 'many', slot: `s${index}`, memory: '256MB' }));
  expect(new Set(await Promise.all(slots.map(hostOf))).size).toBe(1);
  expect(await b.yard.rigs()).toHaveLength(7);
});

test('a new rig goes to a host that has the backend and the memory, and none that is draining', async () => {
  expect(await hostOf(await a.rig())).toBe('a');
  expect(await hostOf(await a.rig({ memory: '5GB' }))).toBe('c');
  await expect(a.rig({ memory: '30GB' })).rejects.toMatchObject({ code: 'memory_short' });
  await expect(a.rig({ surface: 'teapot' })).rejects.toMatchObject({ code: 'invalid' });

  const staying = await b.rig({ conversation: 'staying' });
  const draining = a.cli(['host', 'drain', ' B ', '--wait']);
  await eventually(async () => (await b.http('GET', '/readyz', { token: null })).status === 503);
  expect((await c.cli(['host', 'ls'])).stdout).toMatch(/^b +host_\w+ +draining +1 +0 +1GB of 4GB +127\.0\.0\.1:\d+/m);
  expect(await hostOf(await b.rig())).toBe('c');
  const kin = await c.rig({ conversation: 'staying', slot: 'other' });
  expect(await hostOf(kin)).toBe('b');
  await Promise.all([staying.close(), kin.close()]);
  expect(await draining).toMatchObject({ status: 0, stdout: expect.stringMatching(/^b is drained/) });
  await c.cli(['host', 'resume', 'b']);
  expect(await hostOf(await b.rig())).toBe('b');
  expect((await a.cli(['host', 'drain', 'z'])).stderr).toMatch(/There is no host z/);
});

test('another server passes on actions, files, sockets and hang-ups, and MCP works through it', async () => {
  const { id } = await a.rig({ conversation: 'far' });
  const rig = b.yard.rig(id);
  expect(await rig.exec('echo there')).toMatchObject({ stdout: 'there\n' });
  expect((await rig.info()).watch_url).toBe(`${b.url}/console/rigs/${id}`);
  const bytes = randomBytes(3_000_000);
  await rig.upload('/tmp/big', bytes);
  expect((await buffer(await c.yard.rig(id).download('/tmp/big'))).equals(bytes)).toBe(true);
  expect(await b.http('PUT', `/v1/rigs/${id}/files?path=/tmp/x`, { body: bytes, token: 'ry_none' })).toMatchObject({
    status: 401,
  });
  expect(await c.cli(['exec', id, '--', 'cat'], { input: 'piped' })).toMatchObject({ status: 0, stdout: 'piped' });

  const leave = new AbortController();
  const sleeping = rig.act({ action: 'exec', command: 'sleep 600' }, { signal: leave.signal }).catch(() => {});
  await eventually(async () => (await rig.info()).running_actions.length === 1);
  leave.abort();
  await sleeping;
  await eventually(async () => (await a.events(rig, 'ActionEnded')).at(-1).data.outcome === 'cancelled');

  const agent = await a.principal({ name: 'bot', kind: 'agent', conversation: 'far' });
  const mcp = new Client({ name: 'test', version: '1' });
  onTestFinished(() => mcp.close());
  await mcp.connect(
    new StreamableHTTPClientTransport(new URL(`${c.url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${agent.token}` } },
    }),
  );
  const { content } = await mcp.callTool({
    name: 'terminal_use',
    arguments: { action: 'exec', command: 'ls /tmp/big' },
  });
  expect(content[0].text).toContain('/tmp/big');
});

test('a token works on every server, and its revocation on one closes its sockets on the others', async () => {
  const ada = await b.principal({ name: 'ada', kind: 'person' });
  const { id } = await a.rig({}, as(ada, a));
  const terminal = await as(ada, c).rig(id).terminal();
  const feed = await as(ada, b).feed();
  await terminal.write('echo $((6 * 7))\n');
  const seen = { text: '', types: [] };
  const ends = Promise.allSettled([
    (async () => {
      for await (const event of terminal) seen.text += event.bytes ? Buffer.from(event.bytes) : '';
    })(),
    (async () => {
      for await (const { type } of feed) seen.types.push(type);
    })(),
  ]);
  await eventually(() => seen.text.includes('42'));
  await a.yard.rig(id).takeControl();
  await eventually(() => seen.types.includes('ControlTaken'));
  await c.yard.revokeToken(ada.id);
  for (const home of cluster.homes) expect((await home.http('GET', `/v1/rigs/${id}`, ada)).status).toBe(401);
  expect((await ends).map(({ reason }) => reason.code)).toEqual(['unauthenticated', 'unauthenticated']);
});

test('a quota holds over all servers, and an ask is answered on any', async () => {
  const cy = await a.principal({ name: 'cy', kind: 'person' });
  await b.yard.setQuota('cy', { rigs: 2 });
  const opens = await Promise.allSettled([a, b, c, a, b, c].map((home) => home.rig({}, as(cy, home))));
  expect(opens.map(({ reason }) => reason?.code ?? 'open').sort((one, other) => one.localeCompare(other))).toEqual([
    'open',
    'open',
    ...Array(4).fill('over_quota'),
  ]);

  const { port } = await httpServer();
  const near = await a.rig();
  const far = await c.rig();
  const ask = await b.yard.rig(near.id).ask({ hosts: [`a.test:${port}`], reason: 'A page' });
  expect(await c.yard.asks()).toMatchObject([{ id: ask.id }]);
  const waiting = b.yard.rig(near.id).askInfo(ask.id, { wait: true });
  await c.yard.rig(near.id).answer(ask.id, 'always');
  expect((await waiting).answer).toBe('always');
  for (const rig of [near, far]) expect((await rig.exec(`curl -fs a.test:${port}`)).exit_code).toBe(0);
});

test('forks stay with their parent, and a checkpoint is listed, kept and opened through any server', async () => {
  const parent = await a.rig({ backend: 'qemu' });
  await parent.exec('echo mark > /tmp/mark');
  const { id } = await b.yard.rig(parent.id).checkpoint('marked');
  expect(await a.yard.checkpoints()).toMatchObject([{ id }]);
  const [fork] = await a.yard.rig(parent.id).fork({ checkpoint: 'marked' });
  await b.yard.checkpoint(id).keep();
  await b.yard.checkpoint(id).setStartingPoint(true);
  expect([await hostOf(parent), await hostOf(fork)]).toEqual(['c', 'c']);
  await Promise.all([parent.close(), fork.close()]);
  const started = await a.rig();
  expect([await hostOf(started), (await started.exec('cat /tmp/mark')).stdout]).toEqual(['c', 'mark\n']);
  await started.close();
  await a.yard.checkpoint(id).remove();
  await eventually(() => c.snapshots().length === 0);
});

test('health, metrics and the admin page show the hosts', async () => {
  const rig = await b.rig();
  await rig.exec('true');
  const member = await a.principal({ name: 'dee', kind: 'person' });
  expect((await b.http('GET', '/healthz', { token: null })).body).toEqual({ status: 'ok' });
  expect([
    (await b.http('GET', '/metrics', { token: null })).status,
    (await b.http('GET', '/metrics', member)).status,
  ]).toEqual([401, 403]);
  const { text, type } = await b.http('GET', '/metrics');
  expect(type).toMatch(/^text\/plain; version=0\.0\.4/);
  for (const line of [
    'rigyard_rigs{surface="terminal",state="ready"} 1',
    'rigyard_hosts{state="up"} 3',
    'rigyard_actions_total{action="exec",outcome="ok"} 1',
  ])
    expect(text.split('\n')).toContain(line);

  const owner = await signedIn(a.yard, 'admin');
  await owner.page.getByRole('row', { name: /^b 127.* Up 1 1 GB of 4 GB/ }).waitFor();
  await owner.page.getByRole('row', { name: /Terminal.* b Ready.* [1-9]\d* MB of 1 GB/ }).waitFor();
  await owner.press('Drain b');
  await owner.page.getByRole('row', { name: /^b 127.* Draining/ }).waitFor();
  await owner.expectAccessible();
  await owner.press('Resume b');
  await eventually(async () => (await c.yard.hosts()).every(({ draining }) => !draining));
});

test("the servers' channel is closed to whoever lacks the secret key", async () => {
  const { id } = await a.rig();
  expect((await a.http('POST', '/peer/offers', { body: {} })).status).toBe(404);
  const headers = { 'rigyard-relayed': encodeURIComponent(JSON.stringify({ plugin: 'mcp' })) };
  for (const home of [a, b])
    expect((await home.http('GET', `/v1/rigs/${id}`, { token: 'x', headers })).status).toBe(401);
  const [, socket] = await once(request(a.url, { method: 'CONNECT', path: 'rigyard-peer:1' }).end(), 'connect');
  const guess = tls.connect({
    socket,
    ciphers: 'ECDHE-PSK-CHACHA20-POLY1305',
    maxVersion: 'TLSv1.2',
    checkServerIdentity: () => {},
    pskCallback: () => ({ psk: randomBytes(32), identity: 'rigyard' }),
  });
  await expect(once(guess, 'secureConnect')).rejects.toThrow(/bad record mac/);
});

test('a relayed command outlasts a reload of the server that relays it, and of the one that has its rig', async () => {
  const rig = await b.rig({ memory: '256MB' });
  const host = cluster.homes[NAMES.indexOf(await hostOf(rig))];
  const door = (await hostOf(rig)) === 'a' ? c : a;
  const seen = door.yard.rig(rig.id);
  const input = new PassThrough();
  const output = [];
  const plain = seen.exec('echo before; until [ -e go ]; do sleep .2; done; echo after');
  const streamed = seen.stream(
    { action: 'exec', command: 'cat' },
    { input, onOutput: (_, bytes) => output.push(bytes) },
  );
  input.write('one ');
  await eventually(async () => output.length > 0 && (await seen.info()).running_actions.length === 2);
  await Promise.all([host.yard.reload(), door.yard.reload()]);
  input.end('two');
  await seen.exec('touch go');
  expect([(await plain).stdout, (await streamed).exit_code, output.join('')]).toEqual([
    'before\nafter\n',
    0,
    'one two',
  ]);
});

// It stops a server and the bucket, so it comes last.
test("a rig outlasts its server's reload and crash, and once that has stopped any other replays it", async () => {
  const { id } = await a.rig({}, a.yard);
  const rig = b.yard.rig(id);
  await rig.exec('echo kept > /tmp/file');
  await a.yard.reload();
  expect((await rig.exec('cat /tmp/file')).stdout).toBe('kept\n');
  await a.stop('SIGKILL');
  await expect(rig.exec('true')).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringMatching(/host,? a\b/),
  });
  expect((await rig.info()).state).toBe('ready');
  await a.start();
  await rig.exec('cat /tmp/file; echo words to find');
  await a.stop();

  expect(await c.yard.hosts()).toMatchObject([
    { name: 'a', state: 'stopped', rigs: 0 },
    { state: 'up' },
    { state: 'up' },
  ]);
  expect(await rig.info()).toMatchObject({ state: 'closed', close_reason: 'shutdown' });
  expect(await c.yard.rig(id).recording.search('words to find')).not.toEqual([]);
  expect((await collect(c.yard.audit({ rig: id, type: 'ActionEnded' }))).length).toBe(3);
  expect((await a.cli(['audit', 'verify'])).status).toBe(0);

  await s3.stop();
  await expect(c.yard.exportReplay('jsonl', { rig: id })).rejects.toThrow(/bucket.*cannot be reached/);
});
