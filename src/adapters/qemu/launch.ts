import { dirname } from 'node:path';
import type { Jailer } from '../jailers/jailer.js';
import { LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { type Instance, qemuCommand, type Shape } from './command-line.js';
import { QMP_SOCKET } from './qmp.js';

/** The number under which QEMU inherits the first of `fds`. */
export const FIRST_EXTRA_FD = 5;

export interface Launch extends Instance {
  deadline: number;
  readOnly?: string[];
  writable?: string[];
  fds?: number[];
}

/** Starts QEMU in a jail in which it can write its own disk, and nothing that another machine reads. */
export async function launchQemu(keeper: Keeper, jailer: Jailer, shape: Shape, launch: Launch): Promise<void> {
  const { deadline, disk, readOnly = [], writable = [], fds = [] } = launch;
  const sockets = [LINK_SOCKET, QMP_SOCKET];
  const prefix = dirname(dirname(shape.qemu.program));
  const { root, kit, agent } = shape.parts;
  const command = jailer.command({
    argv: qemuCommand(shape, launch),
    hostname: 'qemu',
    readOnly: [
      ...(prefix === '/' || prefix.startsWith('/usr') ? [] : [prefix]),
      root.folder,
      kit.folder,
      agent.folder,
      ...readOnly,
    ],
    writable: [disk, ...writable],
    devices: shape.accelerator === 'kvm' ? ['/dev/kvm'] : [],
    fdCount: sockets.length + fds.length,
  });
  await keeper.launch(command, deadline, sockets, fds);
}
