import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/adapters/host/find-program.js';
import { CHECKOUT, scratch } from '../support/folders.js';
import { outcomeOf } from '../support/home.js';

const COMPILERS = ['make:make', 'g++:g++', 'python3:python3'];
const RECORD = 'echo "${0##*/} $*" >>"$CALLS"';
const SUDO = `${RECORD}; while [ "\${1#-}" != "$1" ]; do shift; done; [ "$1" = true ] || exec "$@"`;
const MAC = { system: 'Darwin', machine: 'arm64', uid: 501 };
const XCODE = { 'xcode-select': 'echo /Library/Developer/CommandLineTools', git: '' };

/** Runs the script on a host that has only those stand-ins. The one for `debugfs` hides whether this host has it. */
async function setUp({ system = 'Linux', machine = 'x86_64', uid = 0 }, programs: object, ...args: string[]) {
  const folder = scratch();
  const uname = `if [ "$1" = -s ]; then echo ${system}; else echo ${machine}; fi`;
  for (const [name, body] of Object.entries({ uname, id: `echo ${uid}`, debugfs: '', setpriv: '', ...programs }))
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  for (const name of ['env', 'true']) symlinkSync(findProgram(name), join(folder, name));
  const log = join(folder, 'calls');
  const script = join(CHECKOUT, 'scripts/system-packages');
  const bash = process.env.RIGYARD_TEST_BASH ?? '/bin/bash';
  const result = await outcomeOf(spawn(bash, [script, ...args], { env: { PATH: folder, CALLS: log } }));
  expect(result.stdout).toBe('');
  return { ...result, calls: existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [] };
}

const DNF = 'dnf install -y --setopt=install_weak_deps=False';
const PACMAN = 'pacman -S --needed --noconfirm';

test.each([
  ['dnf', 'x86_64', `${DNF} qemu-system-x86-core qemu-img git make gcc-c++ python3 bubblewrap`],
  ['dnf', 'aarch64', `${DNF} qemu-system-aarch64-core qemu-img git make gcc-c++ python3 bubblewrap`],
  ['pacman', 'x86_64', `${PACMAN} qemu-system-x86 qemu-img git make gcc python bubblewrap`],
  ['pacman', 'aarch64', `${PACMAN} qemu-system-aarch64 qemu-img git make gcc python bubblewrap`],
])('%s on %s installs the packages under its own names', async (manager, machine, command) => {
  expect(await setUp({ machine }, { [manager]: RECORD }, ...COMPILERS)).toMatchObject({ status: 0, calls: [command] });
});

// The script always looks in /usr/sbin, where no stand-in can hide a program.
test.skipIf(findProgram('debootstrap')).each([
  ['dnf', DNF],
  ['pacman', PACMAN],
])('%s is also asked for debootstrap, and set-up goes on without it', async (manager, install) => {
  const present = { 'qemu-system-x86_64': '', 'qemu-img': '', bwrap: '' };
  const lacking = `${RECORD}; case "$*" in *debootstrap) exit 1 ;; esac`;
  expect(await setUp({}, { ...present, [manager]: lacking }, '--with-mirror')).toMatchObject({
    status: 0,
    calls: [`${install} debootstrap`, `${install} git`],
  });
  const complete = { ...present, git: '', [manager]: RECORD };
  const idle = { status: 0, stderr: '', calls: [] };
  expect(await setUp({}, complete, '--with-mirror')).toMatchObject({ status: 0, calls: [`${install} debootstrap`] });
  expect(await setUp({}, { ...complete, debootstrap: '' }, '--with-mirror')).toMatchObject(idle);
  expect(await setUp({ uid: 1000 }, { ...complete, sudo: 'exit 1' }, '--with-mirror')).toMatchObject(idle);
});

test('apt also installs what builds images on the host, and needs no keyring', async () => {
  const { calls } = await setUp({ machine: 'aarch64' }, { 'apt-get': RECORD, git: '' });
  expect(calls).toEqual([
    expect.stringMatching(/ update$/),
    expect.stringMatching(
      / install .* qemu-system-arm qemu-utils bubblewrap mmdebstrap fakeroot uidmap xz-utils zstd$/,
    ),
  ]);
});

test('Homebrew installs QEMU once, and never through sudo or as root', async () => {
  const programs = { ...XCODE, brew: RECORD, sudo: SUDO };
  expect(await setUp(MAC, programs)).toMatchObject({ status: 0, calls: ['brew install qemu'] });
  expect(await setUp({ ...MAC, uid: 0 }, programs)).toMatchObject({
    status: 1,
    calls: [],
    stderr: expect.stringContaining('  brew install qemu\n'),
  });
});

test('a Mac is told how to get the command line tools, and Homebrew', async () => {
  expect(await setUp(MAC, { 'xcode-select': 'exit 2', brew: RECORD })).toMatchObject({
    status: 1,
    calls: [],
    stderr: expect.stringContaining('xcode-select --install'),
  });
  expect(await setUp(MAC, XCODE)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/missing: qemu-system-aarch64 qemu-img.*Install Homebrew/s),
  });
});

test('a host that has everything installs nothing', async () => {
  const programs = { ...XCODE, brew: RECORD, 'qemu-system-aarch64': '', 'qemu-img': '' };
  expect(await setUp(MAC, programs)).toMatchObject({ status: 0, stderr: '', calls: [] });
});

test('an ordinary user installs through sudo, or is given the command for an admin', async () => {
  const programs = { dnf: RECORD, git: '', bwrap: '', 'qemu-img': '' };
  const command = `${DNF} qemu-system-x86-core`;
  const { calls } = await setUp({ uid: 1000 }, { ...programs, sudo: SUDO });
  expect(calls.slice(-2)).toEqual([expect.stringMatching(/^sudo -n .* dnf install /), command]);
  expect(await setUp({ uid: 1000 }, { ...programs, sudo: 'exit 1' })).toMatchObject({
    status: 1,
    calls: [],
    stderr: expect.stringContaining(`Ask an admin to run:\n  sudo ${command}\n`),
  });
});

test('a package manager that fails, or none, fails the set-up', async () => {
  expect(await setUp({}, { pacman: 'exit 1' })).toMatchObject({ status: 1, stderr: expect.stringContaining('-Syu') });
  expect(await setUp({}, {})).toMatchObject({ status: 1, stderr: expect.stringContaining('qemu-img git bwrap') });
});

test('scripts/rigyard finds its checkout through a chain of links', async () => {
  const folder = scratch({ 'a checkout/dist/cli/main.js': 'console.log(process.argv.slice(2))' });
  for (const name of ['a checkout/scripts', 'bin', 'links']) mkdirSync(join(folder, name));
  const scripts = { rigyard: readFileSync(join(CHECKOUT, 'scripts/rigyard')), prepare: '#!/bin/sh\n' };
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(join(folder, 'a checkout/scripts', name), text, { mode: 0o755 });
  symlinkSync('../a checkout/scripts/rigyard', join(folder, 'links/first'));
  symlinkSync(join(folder, 'links/first'), join(folder, 'bin/rigyard'));
  const bash = process.env.RIGYARD_TEST_BASH ?? '/bin/bash';
  expect(await outcomeOf(spawn(bash, ['bin/rigyard', 'a b'], { cwd: folder }))).toMatchObject({
    status: 0,
    stdout: "[ 'a b' ]\n",
  });
});
