import { spawnSync } from 'node:child_process';
import type { Availability } from '../../actors/host/machine.js';
import { RigyardError } from '../../protocol/errors.js';
import { packageFile } from '../host/package-files.js';
import type { Qemu } from '../qemu/host-qemu.js';
import { findQemu, QEMU_PROGRAM } from '../qemu/installation.js';
import { tryCall } from './calls.js';
import type { Daemon } from './daemon-uri.js';

type Installation = { available: true; qemu: Qemu } | Extract<Availability, { available: false }>;

const SET_UP = 'Run `rigyard setup --backend libvirt`';
/** As `scripts/system-packages` takes them. A session's daemon starts on demand, and needs no service. */
const SESSION_PACKAGES = ['libvirtd:libvirt-daemon', 'libvirtd:libvirt-daemon-driver-qemu'];
const SYSTEM_PACKAGES = ['/run/libvirt/libvirt-sock:libvirt-daemon-system'];

function daemonFix({ system, custom }: Daemon): string {
  if (custom) return 'Start the daemon of that socket, or change [libvirt] uri.';
  if (!system) return `${SET_UP}, which installs the daemon.`;
  return `${SET_UP} to install the daemon, or \`sudo systemctl start libvirtd\` to start it. A user other than root must be in the group libvirt.`;
}

export async function findLibvirt(daemon: Daemon): Promise<Installation> {
  const lacks = (detail: string, fix: string): Installation => ({ available: false, detail, fix });
  if (process.platform !== 'linux') return lacks('The libvirt backend needs Linux.', 'Use the qemu backend.');
  const [qemu, fault] = await Promise.all([findQemu(), tryCall('probe', daemon.uri)]);
  if (fault?.in === 'bindings') return lacks("libvirt's bindings for Node are not built.", `${SET_UP}.`);
  if (fault) return lacks(`No libvirt daemon answers at ${daemon.uri}: ${fault.why}.`, daemonFix(daemon));
  return qemu ? { available: true, qemu } : lacks(`${QEMU_PROGRAM} or qemu-img is not installed.`, `${SET_UP}.`);
}

function runScript(name: string, args: string[], failure: string): void {
  const { status } = spawnSync(packageFile(`scripts/${name}`), args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new RigyardError('unavailable', failure);
}

/** Builds the bindings, and installs a daemon only if none answers. */
export async function installLibvirt({ uri, system, custom }: Daemon): Promise<void> {
  if (process.platform !== 'linux') return;
  runScript('libvirt-bindings', [], "libvirt's bindings for Node were not built.");
  if (custom || !(await tryCall('probe', uri))) return;
  runScript('system-packages', system ? SYSTEM_PACKAGES : SESSION_PACKAGES, "libvirt's daemon was not installed.");
}
