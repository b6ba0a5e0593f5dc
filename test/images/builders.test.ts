import { execFileSync } from 'node:child_process';
import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createCleartextMessage, generateKey, sign } from 'openpgp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findProgram } from '../../src/adapters/host/find-program.js';
import { aptSources, findSources } from '../../src/adapters/images/debian-mirror.js';
import { QEMU_PROGRAM } from '../../src/adapters/qemu/installation.js';
import { imagesOf } from '../../src/main/backends.js';
import { scratch } from '../support/folders.js';
import { freshHome, ON_QEMU } from '../support/home.js';
import { layer, link, program, sharedRegistry } from '../support/image-registry.js';
import { busybox, lendKit } from '../support/image-stock.js';
import { listen } from '../support/outside.js';
import { EVERYTHING, parseSettings } from '../support/scope.js';

const RECIPE = { name: 'small', packages: ['less'] };
const OF_QEMU = [QEMU_PROGRAM, 'qemu-img', 'bwrap'];
const MIRROR = 'mirror = "http://127.0.0.1:1/debian"';

/** A folder for PATH, with those programs of this host and those stand-ins. */
function pathWith(real: string[], standIns: Record<string, string> = {}) {
  const folder = scratch();
  for (const name of real) symlinkSync(findProgram(name), join(folder, name));
  for (const [name, body] of Object.entries(standIns))
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return folder;
}

function onHostWith(real: string[], standIns?: Record<string, string>) {
  vi.stubEnv('PATH', pathWith(real, standIns));
  onTestFinished(() => void vi.unstubAllEnvs());
}

const imagesWith = (table: string) =>
  imagesOf({ home: scratch(), cache: scratch() }, parseSettings(`[images]\n${table}`));
const inVm = { available: true, detail: 'built on first use, in a virtual machine' };

test('a host with apt builds by itself, unless the settings ask for a virtual machine', async () => {
  expect(await imagesWith('').check(RECIPE)).toEqual({ available: true, detail: 'built on first use' });
  expect(await imagesWith('builder = "vm"').check(RECIPE)).toEqual(inVm);
});

test('a host without apt builds in a virtual machine, unless the settings forbid that', async () => {
  onHostWith(OF_QEMU, { debootstrap: '' });
  expect(await imagesWith(MIRROR).check(RECIPE)).toEqual(inVm);
  expect(await imagesWith(`${MIRROR}\nbuilder = "host"`).check(RECIPE)).toMatchObject({
    available: false,
    detail: expect.stringContaining('it has no mmdebstrap'),
    fix: expect.stringContaining('builder = "auto"'),
  });
  expect(await imagesWith('').check(RECIPE)).toMatchObject({ fix: expect.stringContaining('setup --mirror') });
});

test('a user to whom the host denies a namespace builds in a virtual machine, but writes a disk without one', async () => {
  const mmdebstrap = 'echo "E: unshare syscall failed: Permission denied" >&2; exit 1';
  onHostWith([...OF_QEMU, 'fakeroot', 'dpkg-query', 'apt-get'], { mmdebstrap });
  const asUser = vi.spyOn(process, 'getuid').mockReturnValue(1000);
  onTestFinished(() => asUser.mockRestore());
  expect(await imagesWith(MIRROR).check(RECIPE)).toEqual(inVm);
  expect(await imagesWith(MIRROR).builder.check('disk')).toEqual({ available: true, detail: 'built on first use' });
  expect((await imagesWith(`${MIRROR}\nbuilder = "host"`).check(RECIPE)).detail).toContain('unshare syscall failed');
});

test("a host whose apt has no Debian builds from its mmdebstrap's default", async () => {
  onHostWith(['mmdebstrap']);
  expect(await aptSources(undefined)).toEqual([]);
  expect(await findSources(undefined)).toEqual({
    available: true,
    lines: [/^deb http\S+ trixie main$/, /^deb http\S+ trixie-security main$/].map((each) =>
      expect.stringMatching(each),
    ),
  });
});

test("a host with only debootstrap builds from that program's default, and its rigs' apt looks there", async () => {
  onHostWith([], { debootstrap: 'DEF_MIRROR="http://mirror.test/debian"' });
  const lines = [
    'deb http://mirror.test/debian trixie main',
    'deb http://mirror.test/debian-security trixie-security main',
  ];
  expect(await findSources(undefined)).toEqual({ available: true, lines });
  expect(await imagesWith('').aptSources(RECIPE)).toEqual(lines);
});

test.each(['host', 'vm'])(
  "a build on the %s trusts Debian's keys, and none that the host's apt does",
  async (builder) => {
    const { privateKey, publicKey } = await generateKey({ userIDs: [{ name: 'Host' }], format: 'object' });
    const text = `Codename: trixie\nDate: ${new Date(0).toUTCString()}\n`;
    const release = await sign({ message: await createCleartextMessage({ text }), signingKeys: privateKey });
    const { port } = await listen(createServer((_request, reply) => reply.end(release)));
    const keys = scratch({ 'host.gpg': Buffer.from(publicKey.write()) });
    const settings = `Dir::Etc::Trusted "${keys}/host.gpg";\nDir::Etc::TrustedParts "${keys}";\n`;
    vi.stubEnv('APT_CONFIG', join(scratch({ 'apt.conf': settings }), 'apt.conf'));
    onTestFinished(() => void vi.unstubAllEnvs());
    execFileSync('chmod', ['-R', 'a+rX', keys]);
    const images = imagesWith(`builder = "${builder}"\nmirror = "http://127.0.0.1:${port}/debian"`);
    await expect(images.parts(RECIPE, () => {})).rejects.toThrow(/NO_PUBKEY|Missing key|no good signature/);
    expect(await images.cache.names()).toEqual([]);
  },
);

describe.runIf(EVERYTHING)('in a virtual machine', { timeout: 3 * 3_600_000 }, () => {
  const registry = sharedRegistry();

  /** A server on which none of the host's own build tools works. */
  function serverOn(cache: string) {
    const tools = ['mmdebstrap', 'fakeroot', 'mke2fs', 'dpkg-query'];
    const broken = pathWith([], Object.fromEntries(tools.map((name) => [name, 'exit 9'])));
    const variables = { RIGYARD_CACHE: cache, PATH: `${broken}:${process.env.PATH}` };
    return freshHome(`${ON_QEMU}[images]\nbuilder = "vm"\n`, variables).start();
  }

  test('the kit and the terminal image are built, and run a command', async () => {
    const home = await serverOn(scratch());
    expect(await home.cli(['setup', 'terminal'])).toMatchObject({ status: 0 });
    const rig = await home.rig();
    expect((await rig.exec('node -p 6*7; stat -c %U:%G:%a /usr/bin/passwd')).stdout).toBe('42\nroot:root:4755\n');
  });

  test("a registry image's disk is written with its owners and modes, and the builder's files are removed", async () => {
    const cache = await lendKit(scratch());
    const home = await serverOn(cache);
    const files = await layer({
      'bin/busybox': program(await busybox()),
      'bin/sh': link('busybox'),
      owned: { content: '', uid: 7, gid: 8, mode: 0o4750 },
    });
    const { name } = await registry.push('small', [files]);
    await home.yard.images().pull(name);
    const rig = await home.rig({ image: name });
    expect((await rig.exec('busybox stat -c %u:%g:%a /owned')).stdout).toBe('7:8:4750\n');
    const root = readdirSync(cache).find((each) => /^custom-.*-root-/.test(each));
    expect(readdirSync(join(cache, root))).toEqual(['disk']);
  });

  test("a package that does not exist fails the build, with apt's words", async () => {
    const images = imagesWith('builder = "vm"');
    await lendKit(images.cache.root);
    await expect(images.parts({ name: 'odd', packages: ['rigyard-no-such-package'] }, () => {})).rejects.toThrow(
      /odd image could not be built.*Unable to locate package rigyard-no-such-package/s,
    );
  });
});
