import { afterAll, beforeAll, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { Rigyard } from '../../src/client/index.js';
import { RIGHTS } from '../../src/protocol/rights.js';
import { ROUTES } from '../../src/protocol/routes/index.js';
import { makeFolder } from '../support/folders.js';
import { standInServer } from '../support/stand-in-server.js';
import { ANYONE, callersWith, PRINCIPALS } from './roles/callers.js';
import { GIVENS } from './roles/givens.js';
import { rig, SAMPLES } from './roles/samples.js';

/** A route of the table that has no sample is sent a bare request, about a rig if its path names one. */
const bare = Object.keys(ROUTES)
  .filter((route) => !SAMPLES.some(([sampled]) => sampled === route))
  .map((route) => [route, route.includes('/rigs/:id') ? rig : {}]);
const REQUESTS = [...SAMPLES, ...bare].map(([route, row]) => [route, row.needs ?? ROUTES[route]?.needs, row]);

const home = makeFolder();
const tokens = {};
const yards = {};
let server;

beforeAll(async () => {
  server = await standInServer(home);
  tokens.owner = server.token;
  for (const [name, request] of Object.entries(PRINCIPALS)) {
    const { id, token } = await server.yard.createToken({ name, ...request });
    tokens[name] = token;
    if (name === 'revoked') await server.yard.revokeToken(id);
  }
  for (const [name, token] of Object.entries(tokens)) yards[name] = new Rigyard({ url: server.url, token });
});
afterAll(() => server.stop().then(() => removeTree(home)));

const headersOf = (token) => ({
  accept: 'application/json, text/event-stream',
  'content-type': 'application/json',
  ...(token && { authorization: `Bearer ${token}` }),
});

async function send(token, method, path, body) {
  const request = { method, headers: headersOf(token), body: body && JSON.stringify(body), redirect: 'manual' };
  const response = await fetch(server.url + path, request);
  return { status: response.status, text: await response.text() };
}
const call = (name, ...request) => send(tokens[name], ...request);

/** The first frame that answers those, or the refusal to connect. */
function converse(token, path, frames) {
  const socket = new WebSocket(server.url + path, { headers: headersOf(token) });
  return new Promise((resolve, reject) => {
    socket.on('error', reject).on('close', (code) => reject(new Error(`It closed with ${code}, and no answer.`)));
    socket.on('unexpected-response', (_request, { statusCode }) => resolve({ status: statusCode, text: '' }));
    socket.on('open', () => frames.map((frame) => socket.send(Buffer.isBuffer(frame) ? frame : JSON.stringify(frame))));
    socket.on('message', (bytes: Buffer) => {
      const { type, status } = JSON.parse(bytes);
      if (type !== 'opened' || frames.length === 0)
        resolve({ status: type === 'error' ? status : 200, text: bytes.toString() });
    });
  }).finally(() => socket.terminate());
}

/** `served`, `refused`, or else what came back. */
async function attempt(name, route, row) {
  const fill = (text) => text.replaceAll(/\{(\w+)\}|(?<=\/):(\w+)/g, (_all, named, part) => row[named ?? part]);
  const [method, pattern] = route.split(' ');
  const path = `${fill(pattern)}?${fill(row.query ?? '')}`;
  const token = (row.signedIn && JSON.parse((await call(name, 'POST', '/v1/sign-in')).text).token) || tokens[name];
  const body = row.body && JSON.parse(fill(JSON.stringify(row.body)));
  const { status, text } = await (row.frames ? converse(token, path, row.frames) : send(token, method, path, body));
  if (row.shows ? text.includes(fill(row.shows)) : status < 400) return 'served';
  const refusals = ['revoked', 'none'].includes(name) ? [401] : [403, 404, row.shows && 200];
  return [...refusals, row.refusal].includes(status) ? 'refused' : `${status} ${text}`;
}

test('every route of the server is tried, and declares what it needs', () => {
  expect(new Set(REQUESTS.map(([route]) => route))).toEqual(new Set(server.routes));
  const known = ['nothing', 'token', ...Object.keys(RIGHTS)];
  expect(REQUESTS.filter(([, needs]) => !known.includes(needs))).toEqual([]);
  expect(Object.entries(ROUTES).filter(([, { needs }]) => !known.includes(needs))).toEqual([]);
});

test.each(REQUESTS)('%s serves those who have %s, and no one else', async (route, needs, row) => {
  const served = callersWith(needs).filter((name) => (row.among ?? ANYONE).includes(name));
  const prepare = async () => ({ ...row, ...(await GIVENS[row.given]?.({ core: server.core, yards, call })) });
  const outcomes = {};
  let request = await prepare();
  const before = await server.core.store.head();
  for (const name of ANYONE.filter((each) => !served.includes(each)))
    outcomes[name] = await attempt(name, route, request);
  // Those who are not shown the text may have been served something of their own.
  const changes = row.shows ? [] : await server.core.store.readAll(before, 100);
  expect(changes.filter(({ type }) => !/^(ActionRefused|ViewOpened|ViewClosed)$/.test(type))).toEqual([]);

  // The first is sent the very request that the others were refused.
  for (const [index, name] of served.entries()) {
    if (index > 0 && !route.startsWith('GET')) request = await prepare();
    outcomes[name] = await attempt(name, route, request);
  }
  expect(outcomes).toEqual(
    Object.fromEntries(ANYONE.map((name) => [name, served.includes(name) ? 'served' : 'refused'])),
  );
  expect(server.core.faults.splice(0)).toEqual([]);
});
