import { mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { findProgram } from '../../src/adapters/host/find-program.js';
import { signalProcess } from '../../src/adapters/host/process-table.js';
import { tryJail } from '../../src/adapters/jail/jail-trial.js';
import { bubblewrap } from '../../src/adapters/jailers/bubblewrap.js';
import { chooseJailer } from '../../src/adapters/jailers/choose-jailer.js';
import { namespaceFix } from '../../src/adapters/jailers/namespace-fix.js';
import { confinedQemu } from '../../src/adapters/qemu/confinement.js';
import { scratch } from '../support/folders.js';

afterEach(() => vi.restoreAllMocks());

test("the check of `jail` fails if the jail starts but its root has no capabilities, as under Ubuntu's profile", async () => {
  const jailer = bubblewrap(findProgram('bwrap'));
  await tryJail(jailer);
  const stripped = { command: (plan) => jailer.command({ ...plan, capabilities: [] }) };
  await expect(tryJail(stripped)).rejects.toThrow(/trial: Permission denied/);
});

describe('the fix for a jail that cannot be made', () => {
  const UBUNTU = { '/proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1' };
  const APPARMOR_4 = { '/sys/module/apparmor/parameters/enabled': 'Y', '/etc/apparmor.d/abi/4.0': '' };
  const fixFor = (files, inContainer = false) => namespaceFix((path) => files[path], inContainer);

  test.each([UBUNTU, APPARMOR_4])("is Rigyard's own profile, and never a setting of the host, with %j", (files) => {
    expect(fixFor(files)).toContain('rigyard setup --apparmor');
    expect(fixFor(files)).not.toContain('sysctl');
  });

  test("is the container's options in a container, whatever its host", () => {
    expect(fixFor(UBUNTU, true)).toMatch(/seccomp=unconfined.*apparmor=unconfined.*systempaths=unconfined/);
  });

  test('names a switch that turns user namespaces off', () => {
    expect(fixFor({ ...UBUNTU, '/proc/sys/user/max_user_namespaces': '0' })).toContain('user.max_user_namespaces=');
  });
});

describe('on macOS', () => {
  test('QEMU gets its own files, its sockets and the libraries of Homebrew, each by its real path', () => {
    const top = realpathSync(scratch({ 'real/disk") (allow default': '' }));
    for (const name of ['Cellar', 'opt', 'var']) mkdirSync(join(top, 'brew', name), { recursive: true });
    symlinkSync('real', join(top, 'link'));
    const program = join(top, 'brew/Cellar/qemu/11.1.0/bin/qemu-system-aarch64');
    const plan = {
      argv: [program, '-S'],
      writable: [join(top, 'link/disk") (allow default')],
      socketFolder: join(top, 'link'),
    };
    const command = confinedQemu(chooseJailer('auto', 'darwin').jailer, { program, platform: 'darwin' }, 'hvf', plan);
    const [launcher, , profile, ...rest] = command;
    expect([launcher, ...rest.slice(-3)]).toEqual(['/usr/bin/sandbox-exec', '--', program, '-S']);
    expect(profile).toContain('(deny default)');
    expect(profile).not.toContain(top);

    const valueOf = (name) => rest.find((word) => word.startsWith(`${name}=`)).slice(name.length + 1 + top.length);
    const granted = [...profile.matchAll(/^\(allow ([^(]+) \(.*\(param "(\w+)"\)/gm)];
    expect(granted.map(([, what, name]) => [what, valueOf(name)])).toEqual([
      ['process-exec file-read*', program.slice(top.length)],
      ['file-read* file-map-executable', '/brew/Cellar'],
      ['file-read* file-map-executable', '/brew/opt'],
      ['file-read* file-write*', '/real/disk") (allow default'],
      ['network-inbound', '/real'],
      ['network-outbound', '/real'],
    ]);
  });

  test("another system's jailer is refused", () => {
    expect(chooseJailer('bubblewrap', 'darwin')).toMatchObject({ available: false, detail: 'bubblewrap needs Linux.' });
    expect(chooseJailer('seatbelt', 'linux')).toMatchObject({ available: false, detail: 'seatbelt needs macOS.' });
  });

  test('a group of zombies has ended, but a refusal to signal one process is an error', () => {
    vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
    vi.spyOn(process, 'kill').mockImplementation(() => {
      throw Object.assign(new Error('kill EPERM'), { code: 'EPERM' });
    });
    expect(() => signalProcess(-4242, 'SIGTERM')).not.toThrow();
    expect(() => signalProcess(4242, 'SIGTERM')).toThrow('EPERM');
  });
});
