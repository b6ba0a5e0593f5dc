import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { board, kernelArguments } from '../qemu/command-line.js';
import type { Accelerator, Qemu } from '../qemu/host-qemu.js';

const MEMORY_MB = 1024;
const MOST_CPUS = 4;

export interface BuilderMachine {
  qemu: Qemu;
  accelerator: Accelerator;
  /** It holds the kernel and the initrd. */
  folder: string;
  /** Raw files, by the names that the guest knows them by. */
  readOnly: Record<string, string>;
  writable: Record<string, string>;
}

function disks(files: Record<string, string>, isReadOnly: boolean): string[] {
  return Object.entries(files).flatMap(([name, filename]) => [
    '-blockdev',
    JSON.stringify({
      'node-name': name,
      driver: 'raw',
      'read-only': isReadOnly,
      // The cache flushes what it keeps.
      cache: { 'no-flush': true },
      file: { driver: 'file', filename, locking: 'off' },
    }),
    '-device',
    // By default, a guest that finds the host's disk full is stopped, and the build would never end.
    `virtio-blk-device,drive=${name},serial=${name},werror=report`,
  ]);
}

/** A machine with no network card. It talks to the host on QEMU's stdin and stdout, and its console is QEMU's stderr, a socket. */
export function builderCommand(machine: BuilderMachine): string[] {
  const { qemu, accelerator, folder } = machine;
  const sandbox = ['-sandbox', 'on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny'];
  const options = [
    ['-nodefaults', '-no-user-config', '-no-reboot'],
    ['-display', 'none'],
    ['-nic', 'none'],
    qemu.platform === 'linux' ? sandbox : [],
    board(machine),
    ['-smp', String(accelerator === 'tcg' ? 1 : Math.min(MOST_CPUS, availableParallelism()))],
    ['-m', `${MEMORY_MB}M`],
    ['-object', `memory-backend-ram,id=ram,size=${MEMORY_MB}M`],
    ['-kernel', join(folder, 'kernel')],
    ['-initrd', join(folder, 'initrd')],
    ['-append', kernelArguments(machine)],
    ['-global', 'virtio-mmio.force-legacy=false'],
    disks(machine.readOnly, true),
    disks(machine.writable, false),
    ['-chardev', 'socket,id=console,fd=2'],
    ['-serial', 'chardev:console'],
    ['-chardev', 'stdio,id=host,signal=off'],
    ['-device', 'virtio-serial-device,max_ports=2'],
    ['-device', 'virtserialport,chardev=host,name=rigyard.builder'],
  ];
  return [qemu.program, ...options.flat()];
}
