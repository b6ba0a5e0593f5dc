import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { ENGINES } from '../../src/surfaces/browser/wire.js';
import { ALLOWED, Browser, refIn, sharedSite, USUAL_ENGINES } from '../support/browser.js';
import { EVERYTHING } from '../support/scope.js';
import { scratch } from '../support/folders.js';
import { CLI, freshHome, ON_JAIL, ON_QEMU } from '../support/home.js';
import { httpServer, httpsServer, MAPPED, TRUSTING, tcpServer } from '../support/outside.js';
import { picture } from '../support/pictures.js';
import { standInRegistry, VITE_PROJECT } from '../support/registry.js';

const serve = sharedSite();

/** The random bytes of a TLS ClientHello, and the start of each key that it offers. */
function secretsOf(hello: Buffer): string[] {
  const secrets = [hello.toString('hex', 11, 43)];
  let at = 44 + hello[43];
  at += 2 + hello.readUInt16BE(at);
  at += 1 + hello[at] + 2;
  const KEY_SHARE = 51;
  while (hello.readUInt16BE(at) !== KEY_SHARE) at += 4 + hello.readUInt16BE(at + 2);
  const end = at + 4 + hello.readUInt16BE(at + 2);
  for (at += 6; at < end; at += 4 + hello.readUInt16BE(at + 2)) {
    const key = hello.subarray(at + 4, at + 4 + hello.readUInt16BE(at + 2));
    // A shorter one is a placeholder.
    if (key.length >= 32) secrets.push(key.toString('hex', 0, 32));
  }
  return secrets;
}

/** A page has `crypto.subtle` only in a secure context. */
const DRAW = `(async () => {
  const { publicKey } = await crypto.subtle.generateKey({ name: 'ECDH', namedCurve: 'P-256' }, true, ['deriveBits']);
  const secret = await crypto.subtle.generateKey({ name: 'AES-GCM', length: 128 }, true, ['encrypt']);
  const keys = await Promise.all([publicKey, secret].map((key) => crypto.subtle.exportKey('raw', key)));
  return [crypto.randomUUID(), ...[crypto.getRandomValues(new Uint8Array(16)), ...keys].map((each) => new Uint8Array(each).join())];
})()`;

/** Collects each ClientHello that reaches it. */
async function helloServer() {
  const hellos: Buffer[] = [];
  const { port } = await tcpServer((socket) => {
    let bytes = Buffer.alloc(0);
    socket.on('data', (more) => {
      bytes = Buffer.concat([bytes, more]);
      if (bytes.length < 5 || bytes.length < 5 + bytes.readUInt16BE(3)) return;
      hellos.push(bytes);
      socket.destroy();
    });
  });
  return { port, hellos };
}

/** An emulated browser on a busy host can take minutes for its first page. */
const PATIENT = { timeout_ms: 600_000 };
const patientValue = async (browser, expression) => (await browser.act('evaluate', { expression, ...PATIENT })).value;

// A template takes minutes to boot under emulation.
test.each(USUAL_ENGINES)(
  '%s rigs from one template share no profile and no randomness; a fork has its page as it was, and draws other keys',
  { timeout: 1_500_000 },
  async (engine) => {
    const home = await freshHome(ON_QEMU + MAPPED, TRUSTING).start();
    const tls = await helloServer();
    const page = `<input><script>found = [localStorage.been ?? null, document.cookie]; random = Math.random();
      localStorage.been = document.cookie = 'been=here'</script>`;
    const secure = await httpsServer((_request, response) => response.setHeader('content-type', 'text/html').end(page));
    const drawn = [];
    const draw = async (each) => {
      drawn.push(...(await patientValue(each, DRAW)));
      await patientValue(each, `fetch('https://a.test:${tls.port}/').catch(() => {})`);
      drawn.push(...secretsOf(tls.hellos.splice(0)[0]));
    };

    let browser;
    for (let count = 0; count < 2; count++) {
      await browser?.rig.close();
      browser = new Browser(serve, await home.rig({ surface: 'browser', engine, allow: ALLOWED }));
      // The first rig's page starts by itself, and the second's by navigating.
      if (count === 0) expect(await patientValue(browser, 'location.href')).toBe('about:blank');
      await browser.act('navigate', { url: `https://a.test:${secure.port}/`, ...PATIENT });
      const { found, random } = await patientValue(browser, '({ found, random })');
      expect(found).toEqual([null, '']);
      drawn.push(random);
      await draw(browser);
      expect((await home.events(browser.rig, 'EgressRefused')).map(({ data }) => data.host)).toEqual([]);
    }

    await browser.act('fill', { selector: 'input', text: 'early' });
    if (EVERYTHING) await browser.rig.checkpoint();
    const fork = new Browser(serve, (await browser.rig.fork())[0]);
    if (EVERYTHING) {
      await browser.act('fill', { selector: 'input', text: 'late' });
      await browser.rig.rewind();
    }
    for (const each of [fork, browser]) {
      expect(await patientValue(each, `document.querySelector('input').value`)).toBe('early');
      await draw(each);
      await each.act('navigate', { url: serve('<p>next'), ...PATIENT });
      expect(await patientValue(each, 'document.cookie')).toBe('been=here');
    }
    expect(drawn.filter((value, index) => drawn.indexOf(value) !== index)).toEqual([]);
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
