import { join } from 'node:path';
import type { GuestParts } from '../images/images.js';
import { type Accelerator, isAtLeast, type Qemu } from './host-qemu.js';
import { cpuOption, processorOf } from './processor.js';

/** All that shapes a machine. A template fits only machines of the same shape. */
export interface Shape {
  qemu: Qemu;
  accelerator: Accelerator;
  parts: GuestParts;
  memoryBytes: number;
  cpus: number;
  /** The version of its board, such as `pc-q35-7.2`. Default: this QEMU's newest. */
  machineType?: string;
  /** The value of `-cpu` that a saved machine had. Default: the best for this QEMU and accelerator. */
  cpu?: string;
  /** For a browser or a desktop: under QEMU 7.2, Chromium has exited during its warm-up on emulated AVX. */
  withoutAvx?: boolean;
}

/** A machine that boots a kernel, and is never saved, needs no more of a shape than this. */
type Hardware = Pick<Shape, 'qemu' | 'accelerator'> & Partial<Shape>;

export interface Instance {
  /** A qcow2 file that takes the guest's writes. */
  disk: string;
  /** Those that took its ancestors' writes, oldest first. */
  layers?: string[];
  /** `shared` writes through to the file; the others copy a page when it is written. */
  ram: { path: string; mode: 'shared' | 'private' | 'read-only' };
  /** Waits for a saved state, in place of booting. */
  incoming: boolean;
}

/** The keeper's sockets, in the order that it passes them. */
const LINK_FD = 3;
const QMP_FD = 4;

/** The two ends of the root disk's chain: the overlay, and the image. */
export const ROOT_NODE = 'root';
export const IMAGE_NODE = 'image';

/** QEMU 8.2 can map a file that it may only read, and can load a state from a path. */
export function readsTemplatesInPlace(qemu: Qemu): boolean {
  return isAtLeast(qemu, 8, 2);
}

/** The buffer for translated code fills with use. The default is 1 GB; with 32 MB, programs start at half the speed. */
export const TRANSLATION_BUFFER_MB = 256;

export function cpuOf({ qemu, accelerator, cpu, withoutAvx }: Hardware): string {
  return cpu ?? cpuOption(processorOf(qemu, accelerator, withoutAvx));
}

function acceleratorOption({ qemu, accelerator }: Hardware): string {
  // With a thread for each processor, one can translate code while another rewrites it, and then goes on running the old code.
  // That makes a kernel that patches itself panic.
  if (accelerator === 'tcg') return `tcg,thread=single,tb-size=${TRANSLATION_BUFFER_MB}`;
  // From 11.1 QEMU uses macOS's own interrupt controller, with which a processor can miss the request to stop.
  if (accelerator === 'hvf' && qemu.arch === 'arm64' && isAtLeast(qemu, 11, 1)) return 'hvf,kernel-irqchip=off';
  return accelerator;
}

/** A disk that boots by itself gets a PC, with its devices on PCI. */
const busOf = ({ parts }: Shape): string => (parts.root.boots ? 'pci' : 'device');

export function board(shape: Hardware): string[] {
  const { qemu, accelerator, parts, machineType } = shape;
  const arm = `${machineType ?? 'virt'},gic-version=${accelerator === 'kvm' ? 'host' : '3'}`;
  // Debian's kernel finds the devices of a `microvm` through ACPI.
  const pc = parts?.root.boots ? (machineType ?? 'q35') : 'microvm,acpi=on,rtc=on';
  const machine = `${qemu.arch === 'arm64' ? arm : pc},memory-backend=ram`;
  return ['-machine', machine, '-accel', acceleratorOption(shape), '-cpu', cpuOf(shape)];
}

export function kernelArguments({ qemu, accelerator }: Hardware): string {
  // Whoever is in the guest is root there, so it has nothing to hide from itself.
  const common = 'quiet panic=-1 mitigations=off init_on_alloc=0 nowatchdog audit=0 cryptomgr.notests';
  const emulated = accelerator === 'tcg';
  // Under emulation, code that is loaded at a random address has to be translated anew for every process.
  const addresses = emulated ? ' norandmaps' : '';
  if (qemu.arch === 'arm64') return `console=ttyAMA0 ${common}${addresses}`;
  // An emulated kernel can hang while it measures the counter. It ticks at the host's rate.
  const tsc = emulated ? ` tsc_early_khz=${qemu.tscKhz ?? 2_500_000} tsc=reliable no_timer_check` : '';
  return `console=ttyS0 reboot=t ${common}${tsc}${addresses}`;
}

function boot(shape: Shape): string[] {
  // Some boot loaders stop without a screen. With nothing to boot, the machine ends at once.
  if (shape.parts.root.boots) return ['-vga', 'std', '-boot', 'strict=on,reboot-timeout=0'];
  const kit = shape.parts.kit.folder;
  return ['-kernel', join(kit, 'kernel'), '-initrd', join(kit, 'initrd'), '-append', kernelArguments(shape)];
}

function disks(shape: Shape, { disk, layers = [] }: Instance): string[] {
  const { parts } = shape;
  // No disk has two writers. And to try its locks QEMU would open a file in the way that `stdin-for-open.ts` catches.
  const file = (filename: string): object => ({ driver: 'file', filename, locking: 'off' });
  const raw = (folder: string): object => ({ driver: 'raw', 'read-only': true, file: file(join(folder, 'disk')) });
  // Each backing disk is named here, and never read from a file that a guest's QEMU could write.
  const over = (backing: object, path: string): object => ({ driver: 'qcow2', file: file(path), backing });
  const image = {
    ...raw(parts.root.folder),
    ...(parts.root.boots && { driver: 'qcow2', backing: null }),
    'node-name': IMAGE_NODE,
  };
  const root = { ...[...layers, disk].reduce(over, image), discard: 'unmap', cache: { 'no-flush': true } };
  // A guest that is told of the host's full disk loses what it had written to its cache. One that is stopped loses nothing.
  const ofRoot = `,werror=enospc${parts.root.boots ? ',bootindex=0' : ''}`;
  return Object.entries({ [ROOT_NODE]: root, tools: raw(parts.kit.folder), agent: raw(parts.agent.folder) }).flatMap(
    ([name, node]) => [
      '-blockdev',
      JSON.stringify({ ...node, 'node-name': name }),
      '-device',
      `virtio-blk-${busOf(shape)},drive=${name},serial=${name}${name === ROOT_NODE ? ofRoot : ''}`,
    ],
  );
}

/** A machine with three disks, a serial console, the link, and no network card. */
export function qemuCommand(shape: Shape, instance: Instance): string[] {
  const { qemu, memoryBytes, cpus } = shape;
  const sharing = { shared: 'share=on', private: 'share=off', 'read-only': 'share=off,readonly=on,rom=off' }[
    instance.ram.mode
  ];
  return [
    qemu.program,
    '-nodefaults',
    '-no-user-config',
    '-display',
    'none',
    '-nic',
    'none',
    '-no-reboot',
    ...(qemu.platform === 'linux'
      ? ['-sandbox', 'on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny']
      : []),
    ...board(shape),
    '-smp',
    String(cpus),
    '-m',
    `${memoryBytes / 1024 ** 2}M`,
    '-object',
    `memory-backend-file,id=ram,size=${memoryBytes},mem-path=${instance.ram.path.replaceAll(',', ',,')},${sharing}`,
    ...boot(shape),
    '-global',
    'virtio-mmio.force-legacy=false',
    ...disks(shape, instance),
    '-chardev',
    'file,id=console,path=/dev/stdout,append=on',
    '-serial',
    'chardev:console',
    '-chardev',
    `socket,id=link,fd=${LINK_FD},server=on,wait=off`,
    '-device',
    `virtio-serial-${busOf(shape)},max_ports=2`,
    '-device',
    'virtserialport,chardev=link,name=rigyard.link',
    '-chardev',
    `socket,id=qmp,fd=${QMP_FD},server=on,wait=off`,
    '-mon',
    'chardev=qmp,mode=control',
    ...(instance.incoming ? ['-incoming', 'defer'] : []),
  ];
}
