import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { checkOrigin } from '../../src/api/origin-check.js';
import { collect, sharedServer } from '../support/home.js';

const home = sharedServer();

test('server.json is private, and the server is on loopback', () => {
  for (const name of ['server.json', 'secret.key', 'events.db'])
    expect(statSync(join(home.folder, name)).mode & 0o777).toBe(0o600);
  expect(home.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
});

test('a rig is opened, used, read as it was, and closed', async () => {
  const opened = await home.http('POST', '/v1/rigs?wait=true', { body: { surface: 'terminal', conversation: 'c' } });
  expect(opened).toMatchObject({
    status: 200,
    body: { state: 'ready', backend: 'jail', slot: 'default', controller: null },
  });
  const path = `/v1/rigs/${opened.body.id}`;
  expect((await home.http('POST', '/v1/rigs', { body: { surface: ' Terminal', conversation: 'c' } })).body).toEqual(
    opened.body,
  );
  expect(await home.http('POST', `${path}/actions`, { body: { action: 'exec', command: 'exit 3' } })).toMatchObject({
    status: 200,
    body: { exit_code: 3 },
  });
  expect(
    (await home.http('POST', `${path}/park`, { headers: { 'content-type': 'application/json' } })).body.state,
  ).toBe('parked');

  for (const _twice of [1, 2])
    expect((await home.http('DELETE', path)).body).toMatchObject({ state: 'closed', close_reason: 'requested' });
  expect((await home.http('GET', '/v1/rigs')).body).toEqual({ rigs: [] });
  expect((await home.http('GET', `${path}?version=${opened.body.version}`)).body).toEqual(opened.body);
  expect((await home.http('GET', `${path}?version=999`)).status).toBe(404);
  expect(await home.http('POST', `${path}/actions`, { body: { action: 'job_list' } })).toMatchObject({
    status: 409,
    body: { code: 'rig_closed' },
  });

  const page = (await home.http('GET', `${path}/events?after=1&limit=2`)).body;
  expect([page.events.map(({ version }) => version), page.next]).toEqual([[2, 3], 3]);
  expect((await home.http('GET', `${path}/events?after=3`)).body.next).toBeNull();
});

test.each([
  ['POST', '/v1/rigs', '{"surface": ', 400, /not JSON/],
  ['POST', '/v1/rigs', undefined, 400, /^surface: required/],
  ['POST', '/v1/rigs', { surface: 'toaster' }, 400, /^surface: .*terminal/],
  ['POST', '/v1/rigs', { surface: 'terminal', memory: 5 }, 400, /^memory:/],
  ['POST', '/v1/rigs', { surface: 'terminal', colour: 'red' }, 400, /^colour: no such field/],
  ['POST', '/v1/rigs', { surface: 'terminal', memory: '900GB' }, 503, /memory_budget/],
  ['POST', '/v1/rigs', JSON.stringify({ surface: 'x'.repeat(2 ** 21) }), 413, /limit of 1MB/],
  ['POST', '/v1/rigs?wait=soon', { surface: 'terminal' }, 400, /^wait:/],
  ['POST', '/v1/tokens', { name: 'a', kind: 'person', expires_in: '5' }, 400, /^expires_in:/],
  ['GET', '/v1/audit?since=yesterday', undefined, 400, /^since:/],
  ['GET', '/v1/rigs/%zz', undefined, 400, /url/],
  ['GET', '/v1/rigs/none', undefined, 404, /no rig/],
  ['GET', '/v1/events', undefined, 400, /WebSocket/],
  ['GET', '/v2', undefined, 404, /no route/],
])('%s %s with a bad request gives a problem (%#)', async (method, path, body, status, detail) => {
  const reply = await home.http(method, path, { body });
  expect(reply).toMatchObject({
    status,
    type: expect.stringContaining('application/problem+json'),
    body: { detail: expect.stringMatching(detail) },
  });
});

test('a body with a BOM is read, and a lone surrogate never comes back', async () => {
  const rig = await home.rig();
  const body = '\ufeff{"action": "exec", "command": "echo \\ud800"}\r\n';
  expect((await home.http('POST', `/v1/rigs/${rig.id}/actions`, { body })).body.stdout).toBe('\ufffd\n');
  expect((await home.http('GET', `/v1/rigs/${rig.id}/events`)).text).not.toMatch(/\\ud800/i);
});

test('OpenAPI describes every route and action', async () => {
  const { body, text } = await home.http('GET', '/openapi.json', { token: '' });
  expect(Object.keys(body.paths)).toEqual(
    expect.arrayContaining(['/v1/rigs/{id}/files', '/v1/rigs/{id}/terminal', '/v1/events', '/mcp']),
  );
  for (const word of ['pty_keys', 'timeout_ms', 'application/problem+json']) expect(text).toContain(word);
  expect(
    Object.values(body.paths)
      .flatMap(Object.values)
      .filter(({ summary }) => !summary),
  ).toEqual([]);
});

describe('Host and Origin', () => {
  const allowed = { hosts: ['yard.test'], origins: ['https://app.test'] };
  test.each([
    [{ host: 'LocalHost:1' }, true],
    [{ host: '[::1]:1', origin: 'http://[::1]:1' }, true],
    [{ host: 'yard.test', origin: 'https://yard.test' }, true],
    [{ host: '127.0.0.1:1', origin: 'https://app.test' }, true],
    [{ host: 'evil.test:1' }, false],
    [{ host: 'localhost.evil.test' }, false],
    [{ host: 'evil.test@localhost' }, false],
    [{}, false],
    [{ host: 'localhost:1', origin: 'http://localhost:2' }, false],
    [{ host: 'localhost:1', origin: 'null' }, false],
  ])('%j passes: %s', (headers, passes) => {
    const check = () => checkOrigin(headers, allowed);
    if (passes) expect(check).not.toThrow();
    else expect(check).toThrow(/Host|Origin/);
  });

  test('a foreign page is refused on REST, MCP and WebSockets, even with a token', async () => {
    const headers = { origin: 'https://evil.test', authorization: `Bearer ${home.token}` };
    for (const path of ['/v1/rigs', '/mcp']) expect((await home.http('POST', path, { headers })).status).toBe(403);
    expect((await once(new WebSocket(`${home.url}/v1/events`, { headers }), 'error'))[0].message).toContain('403');
  });
});

describe('WebSockets', () => {
  test('a ticket opens one, once, and nothing else', async () => {
    const { ticket } = (await home.http('POST', '/v1/tickets')).body;
    expect((await home.http('GET', `/v1/rigs?ticket=${ticket}`, { token: '' })).status).toBe(401);
    const socket = new WebSocket(`${home.url}/v1/events?ticket=${ticket}`);
    await once(socket, 'open');
    socket.close();
    expect((await once(new WebSocket(`${home.url}/v1/events?ticket=${ticket}`), 'error'))[0].message).toContain('401');
  });

  test('a frame past the limit closes its socket', async () => {
    const rig = await home.rig();
    const socket = new WebSocket(`${home.url}/v1/rigs/${rig.id}/terminal`, {
      headers: { authorization: `Bearer ${home.token}` },
    });
    await once(socket, 'open');
    socket.send(Buffer.alloc(2 ** 20 + 1));
    expect((await once(socket, 'close'))[0]).toBe(1009);
    await expect.poll(async () => (await collect(rig.history())).at(-1).type).toBe('ViewClosed');
  });

  test('the feed gives every event once, and resumes from a cursor', async () => {
    const take = async (feed, last) => {
      const seen = [];
      for await (const event of feed) if (seen.push(event) && event.type === last) return seen;
    };
    const live = await home.yard.feed();
    const rig = await home.rig();
    const first = await take(live, 'RigReady');
    await rig.exec('true');
    await rig.close();
    const rest = await take(await home.yard.feed(first.at(-1).cursor), 'RigClosed');
    expect([...first, ...rest]).toMatchObject(
      (await collect(rig.history())).map((event) => ({ ...event, rig: rig.id })),
    );
    await expect(home.yard.feed('nonsense')).rejects.toThrow(/^after:/);
  });
});
