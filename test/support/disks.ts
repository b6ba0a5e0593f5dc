import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareScript } from '../../src/maintenance/image-files.js';
import { runProgram } from '../../src/plugin/programs.js';
import { CHECKOUT, scratch } from './folders.js';
import { cached, debianTar, kitFile } from './image-stock.js';

const QUIET = 'console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check norandmaps';

async function bootDisk(folder, ...args) {
  await runProgram('sh', [join(CHECKOUT, 'test/fixtures/boot-disk.sh'), 'disk.qcow2', ...args], { cwd: folder });
  return join(folder, 'disk.qcow2');
}

/** A boot loader, a kernel and busybox, readied by the real script. It has no desktop. */
export async function smallDisk(files = {}) {
  const init = readFileSync(join(CHECKOUT, 'test/fixtures/small-init.sh'), 'utf8');
  const folder = scratch({ ...files, init, 'prepare.sh': await prepareScript() });
  const kit = await cached('image-kit-');
  const pack = 'chmod +x init; ls | "$0" cpio -o -H newc -R 0:0 2>/dev/null';
  const added = execFileSync('sh', ['-c', pack, await kitFile('bin/busybox')], { cwd: folder });
  writeFileSync(join(folder, 'initrd'), Buffer.concat([readFileSync(join(kit, 'initrd')), added]));
  return bootDisk(folder, join(kit, 'kernel'), 'initrd', QUIET);
}

/** Debian with systemd and its own kernel, in which the script was run. */
export async function debianDisk() {
  const folder = scratch();
  const script = btoa(await prepareScript());
  const hook = `--customize-hook=echo ${script} | base64 -d | chroot "$1" sh && echo 'LABEL=root / ext4 defaults 0 0' >"$1/etc/fstab"`;
  const tar = await debianTar('--include=systemd-sysv,udev,linux-image-cloud-amd64', hook);
  const unpack = `tar -xOf "$0" --wildcards './boot/vmlinuz-*' >kernel; tar -xOf "$0" --wildcards './boot/initrd.img-*' >initrd`;
  await runProgram('sh', ['-ec', unpack, tar], { cwd: folder });
  return bootDisk(folder, 'kernel', 'initrd', `${QUIET} root=LABEL=root`, tar);
}
