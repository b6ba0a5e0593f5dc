import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { click, watch } from '../support/browser.js';
import { scratch, writeFiles } from '../support/folders.js';
import { eventually } from '../support/home.js';
import { freshHost, Phone, plist, sharedHost, zip } from './hosts.js';
import { PROBE } from './stand-ins/screen.mjs';

test('what a Mac lacks is named, and an admin installs a bridge that has its checksum', async () => {
  const host = await freshHost('ios', { bare: true });
  const { mac, home, checksum } = host;
  const runtimes = mac.runtimes.splice(0);
  mac.hasXcode = false;
  expect((await host.offer()).gap).toBe('xcode');
  mac.hasXcode = true;
  expect((await host.offer()).gap).toBe('runtime');
  mac.runtimes = runtimes;

  const member = await home.principal({ name: 'ada', kind: 'person' });
  await expect(member.yard.installBridge('ios', { sha256: checksum })).rejects.toThrow('admin');
  await expect(home.yard.installBridge('ios', { sha256: '0'.repeat(64) })).rejects.toThrow('another checksum');
  expect((await host.offer()).gap).toBe('bridge');
  expect(await home.cli(['bridge', ` SHA256:${checksum.toUpperCase()}\r\n`])).toMatchObject({ status: 0 });

  const sha256 = zip(host.bridge, { 'other.txt': '' });
  await expect(home.yard.installBridge('ios', { sha256 })).rejects.toThrow('not a zip file that holds');
  expect(await host.offer()).toMatchObject({
    available: true,
    detail: expect.stringContaining('iPhone 17 on iOS 26.1'),
  });
  expect(mac.calls.filter(([verb]) => verb !== 'list')).toEqual([]);
});

describe('an ios rig', () => {
  const host = sharedHost('ios');
  const { home } = host;
  const own = () => host.mac.simulators.at(-1);
  let others;
  beforeAll(
    () => void (others = [host.mac.add('My iPhone'), host.mac.add('rigyard-another-home', 'iPhone 17', 'Shutdown')]),
  );
  async function expectOnlyOthers() {
    await expect
      .poll(() => host.mac.simulators.map(({ name, state }) => [name, state]))
      .toEqual([
        ['My iPhone', 'Booted'],
        ['rigyard-another-home', 'Shutdown'],
      ]);
    await expect.poll(() => home.leftovers()).toEqual([]);
    const named = new Set(host.mac.calls.flat());
    expect(
      ['all', 'booted', ...others.flatMap(({ udid, name }) => [udid, name])].filter((word) => named.has(word)),
    ).toEqual([]);
  }

  test.each([
    ['iphone 17 pro', 1206, 3],
    ['iPhone SE (3rd generation)', 750, 2],
  ])('has its own %s, on which a touch lands on the very pixel', async (device, width, scale) => {
    const { rig } = await host.phone({ device });
    expect(own().video.listening).toBe(false);
    const view = await watch(home, rig);
    expect((await eventually(() => view.states[0])).width).toBe(width);
    view.send(...click(width - 1, 1001));
    const { from } = await eventually(() => own().screen.touches[0]);
    expect([from.map(Math.floor), own().screen.scale]).toEqual([[width - 1, 1001], scale]);
    expect((await home.cli(['park', rig.id])).stdout).toContain('Only its view is paused');
    await rig.close();
    await expectOnlyOthers();
  });

  test('spawns a program only once the owner has confirmed that very command', async () => {
    const admin = await home.principal({ name: 'root', kind: 'person', role: 'admin' });
    const phone = await host.phone({ worktree: undefined }, admin.yard);
    const [mark, other] = ['mark', 'other'].map((name) => join(scratch(), name));
    const asked = async (file) => {
      expect(await phone.fault('spawn', { argv: ['touch', file] })).toContain('Nothing was done yet');
      return (await phone.rig.info()).asks.at(-1);
    };
    const ask = await asked(mark);
    expect([ask.question, existsSync(mark)]).toEqual([expect.stringContaining(mark), false]);
    await expect(phone.rig.answer(ask.id, 'yes')).rejects.toThrow('Only owner');
    await home.yard.rig(phone.rig.id).answer(ask.id, 'yes');
    await phone.act('spawn', { argv: ['touch', mark] });
    await home.yard.rig(phone.rig.id).answer((await asked(other)).id, 'no');
    expect(await phone.fault('spawn', { argv: ['touch', other] })).toContain('declined');
    expect([mark, other].map(existsSync)).toEqual([true, false]);
  });

  test('takes an app from the terminal rig, and none with a link that leaves it', async () => {
    const terminal = await home.rig({ worktree: host.worktree, conversation: 'app' });
    const phone = await host.phone({ conversation: 'app' });
    await terminal.exec(
      'cp -r Probe.app Built.app; ln -s Info.plist Built.app/in; cp -r Built.app Out.app; ln -s /etc/hosts Out.app/out; touch Out.app/{1..300}',
    );
    writeFiles(host.worktree, { 'Up.app/Info.plist': plist(PROBE), 'Empty.app/a': '' });
    symlinkSync('../Probe.app', join(host.worktree, 'Up.app/up'));
    for (const path of ['Out.app', 'Up.app'])
      expect(await phone.fault('install_app', { path })).toContain('a link that leaves');
    expect(await phone.fault('install_app', { path: 'Empty.app' })).toContain('no Info.plist');
    expect((await phone.install('Built.app/')).app).toBe(PROBE);
  });

  test('outlasts its bridge and its server, and fails when its simulator is shut down', async () => {
    const before = await (await host.phone()).withProbe();
    own().bridge.forgetSession();
    await before.tap('target');
    host.mac.endBridge(own());
    await before.tap('target');
    await home.stop('SIGKILL');
    await home.start();
    const phone = new Phone(home.yard.rig(before.rig.id), host);
    await phone.shows('Taps: 2');
    host.mac.shutDown(own());
    expect(await phone.fault('screenshot')).toContain('has vanished');
    await expectOnlyOthers();
  });

  test('waits for a boot that simctl refuses as begun already', async () => {
    host.mac.before.bootstatus = () => {
      host.mac.before = {};
      return { err: 'Device boot failed\nUnable to boot device in current state: Booted\n', status: 149 };
    };
    const { rig } = await host.phone();
    expect(host.mac.calls.findLast(([verb]) => verb === 'bootstatus')).toEqual(['bootstatus', own().udid]);
    await rig.close();
  });

  test('leaves no simulator when its boot fails, or its server is killed during that', async () => {
    host.mac.before.bootstatus = () => ({ err: 'Unable to boot the Simulator.\n', status: 60 });
    await expect(host.phone()).rejects.toThrow('did not boot');
    await expectOnlyOthers();

    const killed = new Promise(
      (resolve) => (host.mac.before.bootstatus = () => home.stop('SIGKILL').then(() => resolve())),
    );
    const { id } = await home.yard.start(host.request);
    await killed;
    host.mac.before = {};
    await home.start();
    await home.yard.rig(id).close();
    await expectOnlyOthers();
  });
});

test("a simulator is deleted at its rig's deadline though no server runs", async () => {
  const host = await freshHost('ios');
  host.home.configure(`[ios]\nlifetime = "15s"\nbridge_url = "file://${host.bridge}"\n`);
  await host.home.stop();
  await host.home.start();
  const killed = new Promise(
    (resolve) => (host.mac.before.bootstatus = () => host.home.stop('SIGKILL').then(() => resolve())),
  );
  await host.home.yard.start(host.request);
  await killed;
  await expect.poll(() => host.mac.calls.map(([verb]) => verb)).toContain('delete');
  expect(host.mac.simulators).toEqual([]);
});
