import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, beforeEach, describe, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import type { Rig } from '../../src/client/index.js';
import { ENGINES } from '../../src/surfaces/browser/wire.js';
import { eventually, ON_JAIL, sharedServer } from './home.js';
import { MAPPED, TRUSTING } from './outside.js';
import { EVERYTHING } from './scope.js';

export const ALLOWED = ['a.test:*', 'b.test:*'];

/** The ref on the first line of an outline that holds those words. */
export function refIn(text: string, words: string) {
  const line = text.split('\n').find((each) => each.includes(words) && each.includes('[ref='));
  if (!line) throw new Error(`No line with a ref holds ${words}:\n${text}`);
  return /\[ref=(\w+)\]/.exec(line)[1];
}

/** A site of the tests' own, as both a.test and b.test. */
export function sharedSite() {
  const routes = new Map();
  const server = createServer((request, response) => {
    const route = routes.get(request.url.split('?')[0]);
    if (typeof route === 'function') return route(request, response);
    response.writeHead(route === undefined ? 404 : 200, { 'content-type': 'text/html; charset=utf-8' });
    response.end(`<!doctype html>${route ?? 'Not found'}`);
  });
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => server.close().closeAllConnections());
  /** Serves a page or a handler, and gives its address. */
  return (route, host = 'a.test') => {
    const path = `/${routes.size}`;
    routes.set(path, route);
    return `http://${host}:${server.address().port}${path}`;
  };
}

export class Browser {
  rig: Rig;
  serve;

  constructor(serve, rig?) {
    Object.assign(this, { serve, rig });
  }

  act = (action, input = {}) =>
    this.rig
      .act({ action, ...input })
      .catch((error) =>
        Promise.reject(Object.assign(error, { message: `${error.message}\n${error.guestText ?? ''}` })),
      );
  /** As the console calls it. */
  stream = (action, input = {}) => this.rig.stream({ action, ...input }, { onOutput() {} });
  show = (html) => this.act('navigate', { url: this.serve(html) });
  value = async (expression) => (await this.act('evaluate', { expression })).value;
  ref = async (words) => refIn((await this.act('extract')).text, words);
  /** The error of an action that must fail, with the page's part. */
  fault = (action, input = {}) =>
    this.act(action, input).then(
      ({ text }) => Promise.reject(new Error(`It did not fail: ${text}`)),
      ({ code, message }) => `${code}: ${message}`,
    );
}

/** For a suite that is too slow to run on every engine every time. */
export const USUAL_ENGINES = EVERYTHING ? ENGINES : ENGINES.slice(0, 1);

/** Runs one suite on each engine. Its tests share a rig, and each starts with one blank tab. */
export function onEachEngine(suite, engines: readonly string[] = ENGINES) {
  const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);
  const serve = sharedSite();
  describe.each(engines)('%s', (engine) => {
    const browser = new Browser(serve);
    beforeAll(async () => {
      await home.yard.setClipboard({ copy: 'always' });
      browser.rig = await home.yard.open({ surface: 'browser', engine, conversation: engine, allow: ALLOWED });
    });
    afterAll(() => browser.rig?.close());
    beforeEach(async () => {
      const { tabs } = await browser.act('tabs');
      const closes = tabs.map(({ tab }) => ({ action: 'tab_close', tab }));
      await browser.act('batch', { steps: [...closes, { action: 'set_viewport', width: 1280, height: 800 }] });
    });
    suite(browser, { home, engine, serve });
  });
}

export const onUsualEngines = (suite) => onEachEngine(suite, USUAL_ENGINES);

/** What a viewer sends for a click, and for a key or a chord. */
export const click = (x, y) => ['pointer_down', 'pointer_up'].map((type) => ({ type, x, y }));
export const keys = (...names) => [
  ...names.map((key) => ({ type: 'key_down', key })),
  ...names.toReversed().map((key) => ({ type: 'key_up', key })),
];

/** A person's live view. */
export async function watch(home, rig, { query = '', token = home.token } = {}) {
  const socket = new WebSocket(`${home.url}/v1/rigs/${rig.id}/view?${query}`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const view = {
    socket,
    pictures: [],
    sound: [],
    states: [],
    errors: [],
    send: (...messages) => messages.forEach((message) => socket.send(JSON.stringify(message))),
    async close() {
      socket.terminate();
      const count = async (type) => (await home.events(rig, type)).length;
      await eventually(async () => (await count('ViewOpened')) === (await count('ViewClosed')));
    },
  };
  socket.on('message', (bytes: Buffer, binary) => {
    if (binary) return (bytes[0] === 0xff ? view.pictures : view.sound).push(bytes);
    const message = JSON.parse(bytes.toString());
    (message.type === 'state' ? view.states : view.errors).push(message);
  });
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  return view;
}
