import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import type { Rig } from '../../src/client/index.js';
import { ALLOWED, Browser } from './browser.js';

export const HARD_TEXT = '-n Žofie ß 漢字 🙂';
export const HARD_NAME = 'résumé 日本 🙂 #1%.txt';

export class Desktop {
  rig: Rig;

  constructor(rig?) {
    this.rig = rig;
  }

  act = (action, input = {}) => new Browser(undefined, this.rig).act(action, input);
  stream = (action, input = {}) => new Browser(undefined, this.rig).stream(action, input);
  fault = (action, input = {}) => new Browser(undefined, this.rig).fault(action, input);
  sh = async (command) => (await this.rig.exec(command)).stdout;
  key = (text) => this.act('key', { text });
  type = (text) => this.act('type', { text });
  windows = async () => (await this.act('list_windows')).windows;
  /** The window that has the keyboard. */
  active = async () => (await this.windows()).find(({ active }) => active);
  shows = (title) => expect.poll(async () => (await this.active())?.title).toMatch(title);
  holds = (path, text) => expect.poll(() => this.sh(`cat '${path}'`)).toBe(text);

  async launch(app, ...args) {
    await this.act('launch', { app, args });
    await expect.poll(this.active).toBeDefined();
    return this.active();
  }

  /** A terminal whose lines go to a file. */
  async typewriter(path) {
    const window = await this.launch('terminal', '-e', `sh -c 'exec cat > ${path}'`);
    await expect.poll(() => this.sh(`ls ${path}`)).not.toBe('');
    return window;
  }

  /** A window over the whole screen. Gives the function that lists the X events which it has had. */
  async probe() {
    await this.launch('sh', '-c', 'exec stdbuf -oL xev -event mouse -event keyboard > /tmp/events');
    await this.act('key', { text: 'alt+F10', screenshot: true });
    const EVENT = /^(\w+) event.*\n.*root:\((\d+),(\d+)\).*\n\s+state (\w+), (?:button (\d+)|.*keysym \w+, (\w+))?/gm;
    return async (...types) =>
      [...(await this.sh('cat /tmp/events')).matchAll(EVENT)]
        .filter(([, type]) => types.includes(type))
        .map(([, , x, y, state, button, key]) => ({ x: +x, y: +y, state: +state, button: +button, key }));
  }
}

/** One desktop for all the tests of a suite. Each finds it empty, at the usual size. */
export function sharedDesktop(home) {
  const desktop = new Desktop();
  beforeAll(async () => void (desktop.rig = await home.yard.open({ surface: 'computer', allow: ALLOWED })));
  beforeAll(() => home.yard.setClipboard({ copy: 'always' }));
  afterAll(() => desktop.rig?.close());
  beforeEach(async () => {
    await desktop.rig.releaseControl().catch(() => {});
    await desktop.sh(
      "pkill -9 'xev|lxterminal|l3afpad|pcmanfm|chromium|firefox|MiniBrowser'; rm -rf /workspace/* ~/Drops/*",
    );
    await expect.poll(desktop.windows).toEqual([]);
    await desktop.act('set_display', { width: 1280, height: 800, screenshot: true });
  });
  return desktop;
}
