import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { scratch } from '../support/folders.js';
import { onEachPhone } from './hosts.js';
import { PROBE } from './stand-ins/screen.mjs';

onEachPhone((phone, host) => {
  const { home, surface } = host;
  const app = { app: PROBE };
  const apps = async (input) => (await phone.act('list_apps', input)).apps.map((each) => each.app);
  beforeEach(async () => {
    if ((await apps()).includes(PROBE)) await phone.act('uninstall_app', app);
  });

  test('an app is installed, started, read in the log, stopped, replaced and removed', async () => {
    expect((await phone.install()).app).toBe(PROBE);
    expect(await apps()).toContain(PROBE);
    expect((await apps({ all: true })).length).toBeGreaterThan((await apps()).length);
    await phone.startProbe();
    await phone.tap('target');
    await phone.shows('Taps: 1');
    const { text } = await phone.act('logs', { ...app, query: 'PROBE STARTED' });
    expect(text).toMatch(/untrusted[^]*probe started/);
    await phone.act('stop_app', { app: ` ${PROBE.toUpperCase()}` });
    await expect.poll(phone.names).not.toContain('Taps: 1');
    await phone.act('stop_app', app);

    expect((await phone.install(join(host.worktree, host.app))).text).toContain('in place of');
    await phone.startProbe();
    await phone.act('uninstall_app', app);
    expect(await apps()).not.toContain(PROBE);
    for (const action of ['start_app', 'stop_app', 'uninstall_app', 'logs'])
      expect(await phone.fault(action, app)).toContain('not_found');
  });

  test.runIf(surface === 'android')("an app's data is cleared", async () => {
    await phone.withProbe();
    await phone.tap('target');
    await phone.shows('Taps: 1');
    await phone.act('clear_app_data', app);
    await phone.startProbe();
    await phone.shows('Taps: 0');
  });

  test('no app comes from another place of the host, by a path or by a link', async () => {
    const outside = join(scratch(), host.app);
    cpSync(join(host.worktree, host.app), outside, { recursive: true });
    const ending = host.app.slice(-4);
    symlinkSync(outside, join(host.worktree, `link${ending}`));
    for (const path of [outside, `../${host.app}`, `link${ending}`])
      expect(await phone.fault(host.install, { path })).toContain('forbidden');
    expect(await phone.fault(host.install, { path: `none${ending}` })).toContain('not_found');
    expect(await phone.fault(host.install, { path: host.app, from: 'terminal' })).toContain('no terminal rig');
    expect(await apps()).not.toContain(PROBE);
  });

  test('an address is opened, or the reply says that nothing opens it', async () => {
    await phone.withProbe();
    await phone.act('open_url', { url: 'HTTP://localhost:9/?a=1&token=hush' });
    await expect.poll(phone.names).not.toContain('Last: nothing');
    expect(JSON.stringify(await home.events(phone.rig, 'ActionStarted'))).not.toContain('hush');
    expect(await phone.fault('open_url', { url: 'nothing-has-this://x' })).toContain('No app opened it');
    expect(await phone.fault('open_url', { url: 'file:///etc/hosts' })).toContain('invalid');
    expect(await phone.fault('open_url', { url: 'example.com:80' })).toContain('scheme');
  });

  test('each word of a command arrives as it is', async () => {
    const words = ['#tag', '~/x', 'a&b $c', `it's "so"`, '', '$(id)', 'a\nb', '*', 'café 漢字'];
    const action = surface === 'android' ? 'shell' : 'spawn';
    const run = async (input) => {
      if (surface === 'ios') {
        await phone.fault(action, input);
        await phone.rig.answer((await phone.rig.info()).asks.at(-1).id, 'yes');
      }
      return phone.act(action, input);
    };
    const argv = ['/bin/sh', '-c', 'for each; do echo "<$each>"; done; exit 3', 'sh', ...words];
    expect(await run({ argv })).toMatchObject({ exit_code: 3, stdout: words.map((word) => `<${word}>\n`).join('') });
    expect(await run({ argv: ['/bin/sleep', '60'], timeout_ms: 200 })).toMatchObject({ timed_out: true });
    expect(await phone.fault(action, { argv: ['-x'] })).toContain('must start with a program');
  });
});
