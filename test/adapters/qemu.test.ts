import { chmodSync, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { listProcesses } from '../../src/adapters/host/process-table.js';
import { qemuCommand } from '../../src/adapters/qemu/command-line.js';
import { scratch } from '../support/folders.js';
import { freshHome, ON_QEMU, sharedServer } from '../support/home.js';
import { EVERYTHING } from '../support/scope.js';

function commandLine(host, accelerator) {
  const part = { folder: '/cache' };
  const qemu = { program: 'qemu', tscKhz: 3_000_000, ...host };
  const shape = { qemu, accelerator, parts: { root: part, kit: part, agent: part }, memoryBytes: 2 ** 30, cpus: 2 };
  return qemuCommand(shape, { disk: '/d', ram: { path: '/a,b', mode: 'read-only' }, incoming: true }).join(' ');
}

describe('a running QEMU', () => {
  const home = sharedServer(ON_QEMU);

  test('is jailed and filtered, and can write neither its template nor its image', async () => {
    expect(await (await home.rig()).info()).toMatchObject({
      enclosure: 'vm',
      accelerator: expect.stringMatching(/^(kvm|hvf|tcg)$/),
    });
    const { pid } = listProcesses().find(
      (each) => /^\S*qemu-system/.test(each.commandLine().split('\0')[0]) && each.commandLine().includes(home.folder),
    );
    for (const kind of ['net', 'mnt', 'pid', 'user']) {
      expect(readlinkSync(`/proc/${pid}/ns/${kind}`)).not.toBe(readlinkSync(`/proc/self/ns/${kind}`));
    }
    expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/^Seccomp:\s+2$/m);
    expect(readdirSync(`/proc/${pid}/root${home.folder}`)).toEqual(['machines']);
    // Else the QEMU of a server that runs as root could change the kernel's settings.
    expect(readFileSync(`/proc/${pid}/mounts`, 'utf8')).toMatch(/^\S+ \/proc proc ro\b/m);

    const shared = readdirSync(`/proc/${pid}/fd`)
      .map((fd) => `/proc/${pid}/fd/${fd}`)
      .filter((path) => /\/(template|image|agent)-/.test(readlinkSync(path)));
    expect(shared.length).toBeGreaterThanOrEqual(4);
    for (const path of shared) expect(() => openSync(path, 'r+')).toThrow(/EROFS/);
  });

  test.runIf(process.arch === 'x64')('runs programs for x86-64-v3, and no guests of its own', async () => {
    const { stdout } = await (await home.rig()).exec('/lib64/ld-linux-x86-64.so.2 --help; cat /proc/cpuinfo');
    expect(stdout).toContain('x86-64-v3 (supported');
    expect(stdout).not.toMatch(/^flags.* (vmx|svm) /m);
  });

  test("has the binary indexes that kmod's modprobe reads, and still loads a module by its alias", async () => {
    const rig = await home.rig();
    const indexes = 'cd /lib/modules/$(uname -r) && ls modules.{alias,dep}.bin';
    const { stdout } = await rig.exec(
      `${indexes} && /.rigyard/rt/bin/modprobe fs-overlay && grep -o ^overlay /proc/modules`,
    );
    expect(stdout).toBe('modules.alias.bin\nmodules.dep.bin\noverlay\n');
  });

  test.runIf(EVERYTHING)('never has exactly 2048 MB, at which SeaBIOS can lose its tables', async () => {
    const rig = await home.rig({ memory: '2GB' });
    const lines = listProcesses().map((each) => each.commandLine());
    expect(lines.filter((line) => line.includes(home.folder)).join()).toContain('\0-m\u00002050M\0');
    expect(await rig.info()).toMatchObject({ state: 'ready', memory_bytes: 2 ** 31 });
  });

  test('a guest that garbles its link is reached again, and loses its rig, and no other, if it goes on', async () => {
    const [bad, good] = await Promise.all([home.rig(), home.rig()]);
    await bad.exec('echo kept >file');
    const { job } = await bad.act({ action: 'job_start', command: 'sleep 600' });
    // The port has one opener, so the guest borrows the agent's descriptor, by pidfd_getfd.
    const garble = `
import ctypes, os
pid = os.getppid()
fd = next(int(n) for n in os.listdir(f'/proc/{pid}/fd') if 'vport' in os.readlink(f'/proc/{pid}/fd/{n}'))
port = ctypes.CDLL(None).syscall(438, os.pidfd_open(pid), fd, 0)
def garble():
    try: os.write(port, b'\\xee' * 4096)
    except BlockingIOError: pass
`;
    const once = bad.exec(['python3', '-c', `${garble}garble()`]);
    await expect(once).rejects.toThrow(/link to the rig broke.*connected again/);
    expect((await bad.exec('cat file')).stdout).toBe('kept\n');
    expect(await bad.act({ action: 'job_read', job })).toMatchObject({ running: true });
    expect(await home.events(bad, 'RigReconnected')).toMatchObject([{ data: { lost_programs: false } }]);

    await expect(bad.exec(['python3', '-c', `${garble}while True: garble()`])).rejects.toThrow(/link/);
    await expect.poll(async () => (await bad.info()).state).toBe('failed');
    await expect(bad.exec('true')).rejects.toThrow(/guest broke the link/);
    expect((await good.exec('echo fine')).stdout).toBe('fine\n');
  });
});

test('doctor reports a memory budget that is too small for a surface', async () => {
  const { status, stdout } = await freshHome('[rigs]\nmemory_budget = "1GB"\n').cli(['doctor']);
  expect(status).toBe(1);
  expect(stdout).toMatch(/^terminal on qemu \(default\): available/m);
  expect(stdout).toMatch(/^computer on qemu \(default\): not available. It takes 2 ?GB.*\n.*\[computer\] memory/m);
});

test('without a working jailer, doctor gives the fix and no rig opens', async () => {
  const broken = '#!/bin/sh\necho "setting up uid map: Permission denied" >&2; exit 1';
  const folder = scratch({ bwrap: broken });
  chmodSync(`${folder}/bwrap`, 0o755);
  const home = freshHome(`${ON_QEMU}jailer = "bubblewrap"`);
  const env = { PATH: `${folder}:${process.env.PATH}` };
  expect(await home.cli(['doctor'], { env })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/Fix: .*user namespaces.*jailer = "none"/i),
  });
  expect(await home.cli(['run', 'true'], { env })).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/cannot make a jail/),
  });
});

test.runIf(EVERYTHING)('with no jailer, as the settings allow, a rig opens', async () => {
  const unjailed = freshHome(`${ON_QEMU}jailer = "none"`);
  expect(await unjailed.cli(['run', 'echo', 'up'])).toMatchObject({ status: 0, stdout: 'up\n' });
});

test.each([
  [[11, 0], /-accel hvf -cpu/],
  [[11, 1], /-accel hvf,kernel-irqchip=off -cpu/],
])('under HVF, QEMU %j keeps its own interrupt controller', (version, expected) => {
  expect(commandLine({ version, platform: 'darwin', arch: 'arm64' }, 'hvf')).toMatch(expected);
});

test('a QEMU that cannot emulate AVX is not asked to', () => {
  expect(commandLine({ version: [6, 2], platform: 'linux', arch: 'x64' }, 'tcg')).toContain('-cpu Westmere,');
});

test.each([
  ['linux', 'x64', 'kvm', /microvm.* -accel kvm -cpu host,-vmx,-svm /],
  ['linux', 'x64', 'tcg', /-accel tcg,thread=single.*tsc_early_khz=3000000/],
  ['linux', 'arm64', 'kvm', /virt,gic-version=host.* -cpu host.*console=ttyAMA0/],
  ['linux', 'arm64', 'tcg', /virt,gic-version=3.* -cpu cortex-a72.*console=ttyAMA0/],
  ['darwin', 'arm64', 'hvf', /virt,gic-version=3.* -accel hvf -cpu host/],
])('the command line for %s %s %s', (platform, arch, accelerator, expected) => {
  const line = commandLine({ version: [9, 0], platform, arch }, accelerator);
  expect(line).toMatch(expected);
  expect(line).toMatch(/-nic none.*mem-path=\/a,,b,share=off,readonly=on,rom=off/);
  expect(line.includes('-sandbox')).toBe(platform === 'linux');
  expect(line.includes('norandmaps')).toBe(accelerator === 'tcg');
});
