import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { scratch, writeFiles } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { eventually, freshHome, ON_JAIL, ON_QEMU } from '../support/home.js';
import { httpServer, httpsServer, MAPPED, TRUSTING } from '../support/outside.js';
import { standInRegistry, VITE_PROJECT } from '../support/registry.js';
import { EVERYTHING } from '../support/scope.js';
import { onTerminal } from '../support/terminal.js';
import { ANY_DOMAIN_PORTS, lookup, visit } from '../support/visit.js';

test.each([['jail', ON_JAIL], ...(EVERYTHING ? [['qemu', ON_QEMU]] : [])])(
  'on %s: asked once for the registry, a Vite project is installed, served, edited and carried back',
  { timeout: 900_000 },
  async (_backend, settings) => {
    const registry = await httpServer(standInRegistry());
    const variables = { ...TRUSTING, npm_config_registry: `http://127.0.0.1:${registry.port}/` };
    const home = await freshHome(settings + ANY_DOMAIN_PORTS, variables).start();
    const worktree = repository(VITE_PROJECT);
    const rig = await home.rig({ worktree });

    const terminal = onTerminal(home, ['exec', rig.id, '--', 'npm', 'install']);
    await terminal.type('/ no?', 'once\r');
    expect(await terminal.status, terminal.screen).toBe(0);
    expect((await home.events(rig, 'AskOpened')).map(({ data }) => data.allow)).toEqual([['npm']]);

    await rig.act({ action: 'job_start', command: 'npm run dev' });
    const port = await eventually(async () => (await rig.ports())[0]);
    expect([port.guest_port, port.process]).toEqual([5173, expect.stringContaining('vite')]);
    expect((await visit(port.url)).text).toContain('<title>App</title>');

    const ca = await home.yard.devCertificate();
    const [
      {
        name_urls: [url],
      },
    ] = await rig.forward(5173, { name: 'myapp.test' });
    const page = async (path) => (await visit(url + path, { ca })).text;
    expect(await page('/src/main.js')).toContain('first words');
    const [, token] = /wsToken = "([^"]+)"/.exec(await page('/@vite/client'));
    const socket = new WebSocket(`${url.replace('https', 'wss')}/?token=${token}`, 'vite-hmr', {
      ca,
      lookup,
      origin: url,
    });
    onTestFinished(() => socket.on('error', () => {}).terminate());
    const messages = [];
    await once(
      socket.on('message', (text) => messages.push(JSON.parse(text).type)),
      'open',
    );

    writeFiles(worktree, { 'src/main.js': VITE_PROJECT['src/main.js'].replace('first', 'second') });
    expect((await home.cli(['sync', rig.id])).stdout).toContain('Files copied: 1.');
    await eventually(() => messages.includes('full-reload'));
    await expect.poll(() => page('/src/main.js')).toContain('second words');

    await rig.exec('git add . && git commit -m "Install Vite"');
    expect((await home.cli(['carry-back', rig.id])).stderr).toContain(`git merge --autostash refs/rigs/${rig.id}/head`);
    expect(git(worktree, 'show', '--format=%s', '--name-only', `refs/rigs/${rig.id}/head`)).toBe(
      'Install Vite\n\npackage-lock.json\nsrc/main.js\n',
    );
  },
);

test("the guest's pip follows the host's mirror, once its preset is allowed", async () => {
  const mirror = await httpServer((_request, response) =>
    response.setHeader('content-type', 'text/html').end('<a href="thing-1.2.tar.gz">x</a>'),
  );
  const folder = scratch({ 'pip.conf': `[global]\nindex-url = http://a.test:${mirror.port}/simple\n` });
  const home = freshHome(ON_JAIL + MAPPED, {
    ...TRUSTING,
    PIP_CONFIG_FILE: `${folder}/pip.conf`,
    PIP_INDEX_URL: undefined,
  });
  const command = ['--', 'pip', 'index', 'versions', '--disable-pip-version-check', 'thing'];
  expect((await home.cli(['run', ...command])).stderr).toContain('add --allow pypi');
  expect((await home.cli(['run', '--allow', 'PyPI', ...command])).stdout).toContain('thing (1.2)');
});

test('in a jail, apt fetches an index', async () => {
  const mirror = await httpServer(({ url }, response) =>
    url.endsWith('/Packages')
      ? response.end('Package: thing\nVersion: 1.2\nArchitecture: all\n')
      : response.writeHead(404).end(),
  );
  const home = await freshHome(ON_JAIL + MAPPED, TRUSTING).start();
  const rig = await home.rig({ allow: [`a.test:${mirror.port}`] });
  await rig.upload('/etc/apt/sources.list', [Buffer.from(`deb [trusted=yes] http://a.test:${mirror.port} ./\n`)]);
  const { stdout, stderr } = await rig.exec('apt-get -o Dir::Etc::SourceParts=- -qq update && apt-cache show thing');
  expect(stdout, stderr).toContain('Version: 1.2');
});

test("with no rule, npm and pip give up on an HTTPS registry before an agent's client does", async () => {
  const url = `https://a.test:${(await httpsServer()).port}/`;
  const home = await freshHome(ON_JAIL + MAPPED, { ...TRUSTING, npm_config_registry: url, PIP_INDEX_URL: url }).start();
  const rig = await home.rig();
  for (const command of ['npm install thing', 'pip install thing']) {
    expect(await rig.exec(command, { timeout_ms: 40_000 })).toMatchObject({
      exit_code: 1,
      refused: [{ host: 'a.test' }],
    });
  }
});
