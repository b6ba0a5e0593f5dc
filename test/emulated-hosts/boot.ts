import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { freePort } from './free-port.js';
import { HARDWARE } from './hardware.js';
import { SshHost, USER } from './ssh-host.js';
import { run } from './programs.js';
import { imagesFor, installPackage, systemOf } from './supplies.js';
import { until } from './wait.js';

const BOOT_MS = 30 * 60_000;
/** Under emulation the kernel can hang while it measures its timers. */
const FOR_TIMERS = 'tsc=reliable no_timer_check';
/** Above all, a program that is loaded at a random address has to be translated anew each time that it starts. */
const FOR_SPEED =
  'norandmaps mitigations=off nowatchdog init_on_alloc=0 cryptomgr.notests systemd.condition_needs_update=0';

/** The host's /home: the package, and the user's folder, with its images built. */
async function writeHomeDisk(folder: string) {
  const files = join(folder, 'files');
  const cache = join(files, USER, '.cache/rigyard');
  mkdirSync(cache, { recursive: true });
  await installPackage(HARDWARE.pc, join(files, 'package'));
  await run(['cp', '-a', ...(await imagesFor(HARDWARE.pc, join(files, 'package'))), cache]);
  await run(['mke2fs', '-q', '-t', 'ext4', '-O', '^has_journal', '-L', 'home', '-d', files, `${folder}/home`, '64G']);
  rmSync(files, { recursive: true });
}

function qemuCommand(system: string, folder: string, sshPort: number) {
  const network = ['user,id=net,restrict=on,ipv6=off', `hostfwd=tcp:127.0.0.1:${sshPort}-10.0.2.15:22`];
  return [
    // QEMU emulates AMD's virtualisation, so KVM works in this machine.
    ['qemu-system-x86_64', '-machine', 'q35', '-cpu', 'EPYC,+svm,+npt'],
    // With two emulated processors, a kernel can panic as it patches its own code.
    ['-accel', 'tcg', '-smp', '1', '-m', '6G'],
    ['-nodefaults', '-display', 'none', '-no-reboot', '-serial', `file:${folder}/console`],
    ['-kernel', join(system, 'kernel')],
    ['-append', `root=/dev/nvme0n1 rw panic=-1 console=ttyS0 ${FOR_SPEED} ${FOR_TIMERS}`],
    ['-drive', `if=none,id=root,format=raw,snapshot=on,file=${system}/disk`, '-device', 'nvme,drive=root,serial=root'],
    ['-drive', `if=virtio,format=raw,cache=unsafe,discard=unmap,file=${folder}/home`],
    ['-netdev', network.join(','), '-device', 'virtio-net-pci,netdev=net,romfile='],
    ['-device', 'virtio-rng-pci'],
  ].flat();
}

const sshConfig = (system: string, folder: string, port: number) => `HostName 127.0.0.1
Port ${port}
IdentityFile "${system}/key"
IdentitiesOnly yes
BatchMode yes
ConnectTimeout 120
StrictHostKeyChecking accept-new
UserKnownHostsFile ${folder}/known_hosts
LogLevel ERROR
ControlMaster auto
ControlPath ${folder}/%r.socket
ControlPersist yes
`;

/** Boots a PC from fresh disks. It ends, and its disks go, when it is disposed of or this process exits. */
export async function boot() {
  const system = await systemOf(HARDWARE.pc);
  const folder = mkdtempSync('/var/tmp/rigyard-host-');
  let qemu;
  const end = () => {
    qemu?.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true });
  };
  process.once('exit', end);
  const host = Object.assign(new SshHost(folder), { [Symbol.dispose]: end });
  try {
    await writeHomeDisk(folder);
    const port = await freePort();
    writeFileSync(join(folder, 'ssh_config'), sshConfig(system, folder, port));
    const [program, ...args] = qemuCommand(system, folder, port);
    console.error('booting the host');
    qemu = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
    const said = text(qemu.stderr);
    const giveUpAt = performance.now() + BOOT_MS;
    await until(async () => {
      if (qemu.exitCode !== null) throw new Error(`QEMU ended: ${await said}`);
      if (performance.now() > giveUpAt)
        throw new Error(`It did not boot:\n${readFileSync(join(folder, 'console'), 'utf8').slice(-2000)}`);
      return (await host.attempt(['true'], { user: 'root' })).status === 0;
    });
    await host.asRoot(['systemctl', 'is-system-running', '--wait']);
    await host.asRoot(['chown', '-R', `${USER}:`, `/home/${USER}`]);
    return host;
  } catch (error) {
    end();
    throw error;
  }
}
