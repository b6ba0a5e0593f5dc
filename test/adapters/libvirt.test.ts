import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { signalProcess } from '../../src/adapters/host/process-table.js';
import { findDaemon } from '../../src/adapters/libvirt/daemon-uri.js';
import { qemuOf } from '../../src/adapters/libvirt/domain-process.js';
import { domainXml } from '../../src/adapters/libvirt/domain-xml.js';
import { findPlaces } from '../../src/home/places.js';
import { parseSettings } from '../support/scope.js';
import { scratch } from '../support/folders.js';
import { eventually, freshHome, Home } from '../support/home.js';
import { sharedDaemon } from '../support/libvirt.js';
import { freePort, httpServer, MAPPED, TRUSTING } from '../support/outside.js';
import { visit } from '../support/visit.js';

const ON_LIBVIRT = '[rigs]\nbackend = "libvirt"\nmemory_budget = "100GB"\n';
const RUNNING = 1;
const PAUSED = 3;
const asRoot = process.getuid() === 0;

// One rig serves these in turn, since each would otherwise wait for a cold boot.
describe('a rig on libvirt', () => {
  const daemon = sharedDaemon(asRoot ? 'system' : 'session');
  const home = Object.assign(new Home(), { variables: TRUSTING });
  const stranger = `rigyard-${'0'.repeat(32)}`;
  let id, keeper, name;
  const rig = () => home.yard.rig(id);

  beforeAll(async () => {
    const xml = `<domain type="qemu"><name>${stranger}</name><memory>16384</memory><os><type>hvm</type></os></domain>`;
    await daemon.ask(`daemon.domainCreateXML('${xml}').then((made) => made.suspend())`);
    await home.create(ON_LIBVIRT + daemon.settings + MAPPED).start();
    ({ id } = await home.yard.open({ surface: 'terminal', allow: ['a.test:*'] }));
    [keeper] = await home.keepers();
    name = `rigyard-${keeper.id}`;
  });
  afterAll(() => home.remove());

  test('is a transient domain with no network interface, and its use is measured', async () => {
    expect(await daemon.ask('daemon.connectListDefinedDomains()')).toEqual([]);
    const xml = await daemon.ask(`daemon.domainLookupByName('${name}').then((found) => found.getXMLDesc())`);
    expect(xml).toContain("name='rigyard.link' state='connected'");
    expect(xml).not.toMatch(/<(interface|filesystem|graphics|hostdev)/);
    if ((await rig().info()).accelerator === 'tcg') expect(xml).toMatch(/<vcpu[^>]*>1</);
    expect((await rig().exec('ls /sys/class/net')).stdout).toBe('lo\n');
    await expect.poll(async () => (await home.yard.usage()).rigs[0]?.used_bytes).toBeGreaterThan(150 * 1024 ** 2);
  });

  test("leaves the cache's files with their owner", async () => {
    const [{ pid }] = qemuOf(name);
    expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/^Seccomp:\s+2$/m);
    expect(statSync(`/proc/${pid}`).uid).not.toBe(0);
    const { cache } = findPlaces();
    const files = readdirSync(cache).flatMap((entry) =>
      ['disk', 'kernel', 'initrd'].map((file) => join(cache, entry, file)),
    );
    const owners = files.flatMap((path) => statSync(path, { throwIfNoEntry: false })?.uid ?? []);
    expect(new Set(owners)).toEqual(new Set([process.getuid()]));
  });

  test('reaches out through the gate, and a connection to its port wakes it', async () => {
    const outside = await httpServer();
    const port = await freePort();
    expect((await rig().exec(`curl -s http://a.test:${outside.port}/there`)).stdout).toBe('hello /there');
    await rig().exec('echo inside >index.html');
    await rig().act({ action: 'job_start', command: `/.rigyard/rt/bin/busybox httpd -f -p ${port}` });
    const { url } = await eventually(async () => (await rig().ports())[0]);
    await rig().park();
    expect((await daemon.domains())[name]).toBe(PAUSED);
    expect((await visit(url)).text).toBe('inside\n');
    expect((await daemon.domains())[name]).toBe(RUNNING);
  });

  test('is adopted after its server and the daemon have restarted, and no home touches a domain of another', async () => {
    await rig().exec('echo kept >file');
    await rig().park();
    await Promise.all([home.stop('SIGKILL'), daemon.stop()]);
    await daemon.start();
    await (await freshHome(ON_LIBVIRT + daemon.settings).start()).stop();
    expect(await daemon.domains()).toEqual({ [name]: PAUSED, [stranger]: PAUSED });
    await home.start();
    expect((await rig().exec('cat file')).stdout).toBe('kept\n');
  });

  test('leaves nothing when its keeper and its server are killed together', async () => {
    signalProcess(-(await keeper.processes())[0].group, 'SIGKILL');
    await home.stop('SIGKILL');
    await home.start();
    await expect.poll(async () => (await rig().info()).state).toBe('failed');
    expect([await daemon.domains(), qemuOf(name), await home.leftovers()]).toEqual([{ [stranger]: PAUSED }, [], []]);
    expect([keeper.socketFolder, `/var/tmp/${name}`].filter(existsSync)).toEqual([]);
  });
});

test('without a daemon, doctor gives the fix and no rig opens', async () => {
  const home = freshHome(`${ON_LIBVIRT}[libvirt]\nuri = "qemu:///session?socket=${scratch()}/none"`);
  const fault = /No libvirt daemon answers.*Start the daemon/s;
  expect(await home.cli(['doctor'])).toMatchObject({ status: 1, stdout: expect.stringMatching(fault) });
  expect(await home.cli(['run', 'true'])).toMatchObject({ status: 125, stderr: expect.stringMatching(fault) });
});

test('without the bindings, doctor gives the fix', async () => {
  const folder = scratch({
    'unbuilt.cjs': `const open = process.dlopen;
      process.dlopen = (into, path) => open(into, path.replace('libvirt.node', 'missing.node'));`,
  });
  expect(
    await freshHome(ON_LIBVIRT).cli(['doctor'], { env: { NODE_OPTIONS: `-r ${folder}/unbuilt.cjs` } }),
  ).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/bindings for Node are not built.\s+Fix: Run `rigyard setup --backend libvirt`/),
  });
});

test.each([
  [undefined, {}, false, { uri: 'qemu:///session', system: false }],
  [undefined, {}, true, { uri: 'qemu:///system', system: true }],
  [undefined, { LIBVIRT_DEFAULT_URI: 'qemu:///system' }, false, { uri: 'qemu:///system', system: true }],
  [undefined, { LIBVIRT_DEFAULT_URI: 'qemu+ssh://a.test/system' }, false, { uri: 'qemu:///session' }],
  ['qemu:///session', {}, true, { system: true }],
])('the daemon for %s, %o and root %s', (configured, env, root, expected) => {
  expect(findDaemon(configured, env, root)).toMatchObject(expected);
});

test('a daemon on another host is refused', () => {
  expect(() => parseSettings('[libvirt]\nuri = "qemu+ssh://a.test/system"')).toThrow(/libvirt\.uri: .*on this host/);
});

test("a disk that boots by itself gets no kernel and no backing of its own, and a path's signs stay text", () => {
  const parts = { root: { boots: true } };
  const xml = domainXml({
    name: 'a',
    shape: { qemu: { arch: 'x64' }, accelerator: 'kvm', parts, memoryBytes: 2 ** 30, cpus: 1 },
    files: { overlay: '/"/><b>&', shared: { root: '/root', tools: '/tools', agent: '/agent' } },
    sockets: { link: '/link', console: '/console' },
    labellers: [],
    user: {},
  });
  expect(xml).toMatch(/machine="q35".*file="\/&#34;\/&#62;&#60;b&#62;&#38;"/);
  expect(xml).toContain('<format type="qcow2"></format><source file="/root"></source><backingStore></backingStore>');
  expect(xml).not.toMatch(/<kernel|mmio/);
});
