import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { ENGINES } from '../../src/surfaces/browser/wire.js';
import { ALLOWED, Browser, refIn, sharedSite, USUAL_ENGINES } from '../support/browser.js';
import { scratch } from '../support/folders.js';
import { CLI, freshHome, ON_JAIL, ON_QEMU } from '../support/home.js';
import { httpServer, MAPPED, TRUSTING, tcpServer } from '../support/outside.js';
import { picture } from '../support/pictures.js';
import { standInRegistry, VITE_PROJECT } from '../support/registry.js';

const serve = sharedSite();

// A template takes minutes to boot under emulation.
test.each(USUAL_ENGINES)(
  'two %s rigs from one template share no profile and no randomness',
  { timeout: 900_000 },
  async (engine) => {
    const home = await freshHome(ON_QEMU + MAPPED, TRUSTING).start();
    const hellos = [];
    // A ClientHello's 32 random bytes follow 11 of headers.
    const tls = await tcpServer((socket) =>
      socket.once('data', (bytes) => (hellos.push(bytes.toString('hex', 11, 43)), socket.destroy())),
    );
    const url =
      serve(`<script>found = [localStorage.been ?? null, document.cookie]; localStorage.been = document.cookie = 'been=here';
    drawn = [Math.random(), crypto.getRandomValues(new Uint32Array(2)).join()]; fetch('https://a.test:${tls.port}/')</script>`);
    const drawn = [];
    for (let count = 0; count < 2; count++) {
      const browser = new Browser(serve, await home.rig({ surface: 'browser', engine, allow: ALLOWED }));
      const before = hellos.length;
      // The first rig's page starts by itself, and the second's by navigating.
      if (count === 0) expect(await browser.value('location.href')).toBe('about:blank');
      await browser.act('navigate', { url });
      await expect.poll(() => hellos.length).toBeGreaterThan(before);
      const page = await browser.value('({ found, drawn })');
      expect(page.found).toEqual([null, '']);
      drawn.push(...page.drawn);
      expect((await home.events(browser.rig, 'EgressRefused')).map(({ data }) => data.host)).toEqual([]);
      await browser.rig.close();
    }
    expect([new Set(drawn).size, new Set(hellos).size]).toEqual([4, hellos.length]);
  },
);

test('an agent starts a Vite project, loads it in each engine, fills a form and reads the console', async () => {
  const registry = await httpServer(standInRegistry());
  const home = freshHome(ON_JAIL, { ...TRUSTING, npm_config_registry: `http://127.0.0.1:${registry.port}/` });
  const cwd = scratch({
    ...VITE_PROJECT,
    'src/main.js': `app.innerHTML = '<form><label>Name <input></label></form><p style="font-size:80px;margin:0">🟥漢字</p>';
      onsubmit = (event) => (event.preventDefault(), console.log('Hello', event.target[0].value));`,
  });
  const client = new Client({ name: 'agent', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp', '--allow', 'npm', '--no-forward'],
      cwd,
      env: home.env,
    }),
  );
  onTestFinished(() => client.close());
  const call = async (name, input) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, { timeout: 240_000 });
    expect(isError, content[0].text).toBeFalsy();
    return Object.assign({}, ...content);
  };
  await call('terminal_use', { action: 'exec', command: 'npm install' });
  await call('terminal_use', { action: 'job_start', command: 'npm run dev' });
  await call('terminal_use', { action: 'exec', command: 'until curl -s localhost:5173; do sleep 0.1; done' });

  for (const engine of ENGINES) {
    const use = (action, input = {}) => call('browser_use', { engine, action, ...input });
    await use('navigate', { url: 'http://localhost:5173' });
    await use('wait_for', { text: 'Name' });
    await use('fill', { ref: refIn((await use('extract')).text, 'Name'), text: engine, submit: 'true' });
    await expect
      .poll(async () => (await use('extract', { kind: 'console' })).text, { message: engine })
      .toMatch(/\[vite\] connected.*log: Hello|log: Hello.*\[vite\] connected/s);
    const { data, mimeType } = await use('screenshot', { selector: 'p' });
    expect([mimeType, picture(data).colour(45, 50)]).toEqual(['image/jpeg', 'f00']);
    expect((await call('rig_close', { surface: 'browser', engine })).text).toContain('is closed');
  }
});

test('a browser rig outlives its server, and a park', async () => {
  const home = await freshHome(ON_JAIL + MAPPED, TRUSTING).start();
  const browser = new Browser(serve, await home.rig({ surface: 'browser', allow: ALLOWED }));
  const ref = refIn((await browser.show('<button onclick="this.textContent++">0</button>')).text, 'button');
  await browser.rig.park();
  await home.stop('SIGKILL');
  browser.rig = (await home.start()).yard.rig(browser.rig.id);
  expect((await browser.act('click', { ref })).text).toContain('button "1"');
});

test('what a browser rig cannot be opened with is refused by name', async () => {
  const { yard } = await freshHome(`${ON_JAIL}allowed_backends = ["jail", "native"]\n`).start();
  const refusal = (request) => yard.start({ surface: 'browser', ...request }).catch(({ message }) => message);
  expect(await refusal({ engine: 'Safari' })).toBe(
    'engine: there is no "safari". Choose from chromium, firefox, webkit.',
  );
  expect(await refusal({ worktree: scratch({}) })).toContain('holds no project');
  expect(await refusal({ backend: 'native' })).toContain('Use qemu or jail');
});
