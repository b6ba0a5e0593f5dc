import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, readFileSync, statSync } from 'node:fs';
import { release, userInfo } from 'node:os';
import { errnoOf } from '../../protocol/errors.js';
import { isInContainer } from '../host/container.js';
import type { Accelerator } from './host-qemu.js';

const DEVICE = '/dev/kvm';
const GROUP_MAY_USE = 0o060;
const UDEV_RULE = 'KERNEL=="kvm", GROUP="kvm", MODE="0666", OPTIONS+="static_node=kvm"';

/** Why guests are emulated, and what would change that. */
export interface Obstacle {
  cause: string;
  fix: string;
}

/** What decides the advice about a `/dev/kvm` that cannot be used. */
export interface KvmFacts {
  /** Undefined if there is no such file. `group` is the name of the group that may use it, unless that is root's. */
  device: { group: string | undefined } | undefined;
  place: 'container' | 'wsl' | 'runner' | 'other';
  user: string;
}

export function kvmObstacle({ device, place, user }: KvmFacts): Obstacle {
  if (!device) {
    const fixes = {
      container: `Start the container with \`--device ${DEVICE}\`.`,
      wsl: 'On Windows 11, set nestedVirtualization=true under [wsl2] in .wslconfig, and run `wsl --shutdown`. Then run `sudo modprobe kvm_intel`, or kvm_amd.',
      runner: 'Choose a kind of runner that has nested virtualisation.',
      other:
        "Turn on virtualisation in the host's firmware. If the host is itself a virtual machine, turn on nested virtualisation for it.",
    };
    return { cause: `This host has no ${DEVICE}.`, fix: fixes[place] };
  }
  const cause = `${DEVICE} is closed to the user ${user}.`;
  if (place === 'container')
    return { cause, fix: `Start the container with \`--device ${DEVICE} --group-add "$(stat -c %g ${DEVICE})"\`.` };
  // A job cannot log in again, so a new group would not reach it.
  if (place === 'runner') {
    const reload = 'sudo udevadm control --reload-rules && sudo udevadm trigger --settle --name-match=kvm';
    const add = `echo '${UDEV_RULE}' | sudo tee /etc/udev/rules.d/99-kvm.rules`;
    return { cause, fix: `In an earlier step, run \`${add} && ${reload}\`.` };
  }
  const open = device.group ? '' : `sudo chgrp kvm ${DEVICE} && sudo chmod g+rw ${DEVICE} && `;
  const again = place === 'wsl' ? 'open a new terminal' : 'log in again';
  const lasting =
    place === 'wsl' && !device.group
      ? " WSL resets the device's group at each start, so also put the first two commands, without sudo, in `command` under [boot] in /etc/wsl.conf."
      : '';
  return { cause, fix: `Run \`${open}sudo usermod -aG ${device.group ?? 'kvm'} ${user}\`, and ${again}.${lasting}` };
}

function groupOfDevice(): string | undefined {
  const { gid, mode } = statSync(DEVICE);
  if (gid === 0 || (mode & GROUP_MAY_USE) !== GROUP_MAY_USE || !existsSync('/etc/group')) return undefined;
  return new RegExp(`^([^:]+):[^:]*:${gid}:`, 'm').exec(readFileSync('/etc/group', 'utf8'))?.[1];
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return String(process.getuid?.()); // A container's user may have no name.
  }
}

function place(): KvmFacts['place'] {
  if (isInContainer()) return 'container';
  if (process.env.GITHUB_ACTIONS) return 'runner';
  return /microsoft/i.test(release()) ? 'wsl' : 'other';
}

let macHasHvf: boolean | undefined;

function hvfObstacle(): Obstacle | undefined {
  macHasHvf ??= spawnSync('/usr/sbin/sysctl', ['-n', 'kern.hv_support'], { encoding: 'utf8' }).stdout?.trim() === '1';
  if (macHasHvf) return undefined;
  return { cause: 'This Mac offers no hypervisor.', fix: 'Use a Mac that is not itself a virtual machine.' };
}

/** What keeps this user from the host's accelerator. If nothing does, only a trial shows whether it works. */
export function acceleratorObstacle(): Obstacle | undefined {
  if (process.platform === 'darwin') return hvfObstacle();
  try {
    accessSync(DEVICE, constants.R_OK | constants.W_OK);
    return undefined;
  } catch (error) {
    const device = errnoOf(error) === 'ENOENT' ? undefined : { group: groupOfDevice() };
    return kvmObstacle({ device, place: place(), user: userName() });
  }
}

/** The accelerator that this kind of host has, if it has any. */
export const HOST_ACCELERATOR: Accelerator = process.platform === 'darwin' ? 'hvf' : 'kvm';

/** The host's accelerator, if this user may try it. */
export function offeredAccelerator(): Accelerator | undefined {
  return acceleratorObstacle() ? undefined : HOST_ACCELERATOR;
}
