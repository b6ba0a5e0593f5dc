import { kernelArguments, type Shape, TRANSLATION_BUFFER_MB } from '../qemu/command-line.js';
import { processorOf } from '../qemu/processor.js';
import { type DomainFiles, formatOf } from './domain-files.js';
import { element, type XmlElement, xmlOf } from './xml.js';

export interface DomainPlan {
  name: string;
  shape: Shape;
  files: DomainFiles;
  /** The daemon makes them, and QEMU listens. */
  sockets: { link: string; console: string };
  /** The daemon's security drivers that would change a file's owner or label. It refuses one that it lacks. */
  labellers: ('dac' | 'selinux')[];
  /** Who connects to the sockets. */
  user: { uid: number; gid: number };
}

const FIRST_SLOT = 2;

function processor({ qemu, accelerator, withoutAvx }: Shape): XmlElement {
  const { model, features } = processorOf(qemu, accelerator, withoutAvx);
  const changes = Object.entries(features).map(([name, on]) =>
    element('feature', { policy: on ? 'require' : 'disable', name }),
  );
  if (accelerator !== 'tcg') return element('cpu', { mode: 'host-passthrough' }, ...changes);
  return element('cpu', { mode: 'custom', check: 'none' }, element('model', {}, model), ...changes);
}

function features({ qemu, accelerator }: Shape): XmlElement {
  const emulated = accelerator === 'tcg';
  const buffer = element('tcg', {}, element('tb-cache', { unit: 'MiB' }, String(TRANSLATION_BUFFER_MB)));
  const board = qemu.arch === 'arm64' ? element('gic', { version: emulated ? '3' : 'host' }) : element('acpi');
  return element('features', {}, board, ...(emulated ? [buffer] : []));
}

function system({ shape, files: { boot } }: DomainPlan): XmlElement {
  const board =
    shape.qemu.arch === 'arm64'
      ? { arch: 'aarch64', machine: 'virt' }
      : { arch: 'x86_64', machine: boot ? 'microvm' : 'q35' };
  const start = boot
    ? Object.entries({ ...boot, cmdline: kernelArguments(shape) }).map(([name, text]) => element(name, {}, text))
    : [element('boot', { dev: 'hd' })];
  return element('os', {}, element('type', board, 'hvm'), ...start);
}

/** Left to itself, libvirt puts each PCI device behind a bridge of its own, which is slower to boot. */
function address({ files }: DomainPlan, index: number): XmlElement {
  return element('address', files.boot ? { type: 'virtio-mmio' } : { type: 'pci', bus: 0, slot: FIRST_SLOT + index });
}

function disks(plan: DomainPlan): XmlElement[] {
  const { files, labellers, shape } = plan;
  const untouched = labellers.map((model) => element('seclabel', { model, relabel: 'no' }));
  // An empty backingStore ends the chain, so that no file's header can name another.
  const shared = (file: string): XmlElement[] => [element('source', { file }, ...untouched), element('backingStore')];
  const readOnly = (file: string): XmlElement[] => [
    element('driver', { name: 'qemu', type: 'raw' }),
    ...shared(file),
    element('readonly'),
  ];
  const format = element('format', { type: formatOf(shape.parts.root) });
  const root = [
    // A guest that is told of the host's full disk loses what it had written to its cache. One that is paused loses nothing.
    element('driver', { name: 'qemu', type: 'qcow2', cache: 'unsafe', discard: 'unmap', error_policy: 'enospace' }),
    element('source', { file: files.overlay }),
    element('backingStore', { type: 'file' }, format, ...shared(files.shared.root)),
  ];
  const bySerial = { root, tools: readOnly(files.shared.tools), agent: readOnly(files.shared.agent) };
  return Object.entries(bySerial).map(([serial, parts], index) =>
    element(
      'disk',
      { type: 'file', device: 'disk' },
      ...parts,
      element('target', { dev: `vd${'abc'.charAt(index)}`, bus: 'virtio' }),
      element('serial', {}, serial),
      address(plan, index),
    ),
  );
}

function devices(plan: DomainPlan): XmlElement {
  const { sockets, labellers, user } = plan;
  // The system's daemon would give the sockets to QEMU's user, who has no need of them.
  const ours = element('seclabel', { model: 'dac', relabel: 'yes' }, element('label', {}, `+${user.uid}:+${user.gid}`));
  const listen = (path: string): XmlElement =>
    element('source', { mode: 'bind', path }, ...(labellers.includes('dac') ? [ours] : []));
  const drives = disks(plan);
  return element(
    'devices',
    {},
    ...drives,
    element('serial', { type: 'unix' }, listen(sockets.console)),
    element('controller', { type: 'virtio-serial', index: 0, ports: 2 }, address(plan, drives.length)),
    element(
      'channel',
      { type: 'unix' },
      listen(sockets.link),
      element('target', { type: 'virtio', name: 'rigyard.link' }),
    ),
    // libvirt adds these two unless told not to. It adds no network interface.
    element('controller', { type: 'usb', model: 'none' }),
    element('memballoon', { model: 'none' }),
  );
}

/** A machine with three disks, a serial console, the link, and no network card. */
export function domainXml(plan: DomainPlan): string {
  const { shape } = plan;
  return xmlOf(
    element(
      'domain',
      { type: shape.accelerator === 'tcg' ? 'qemu' : shape.accelerator },
      element('name', {}, plan.name),
      element('memory', { unit: 'bytes' }, String(shape.memoryBytes)),
      // Emulated processors must share one thread, as in `command-line.ts`. libvirt cannot ask for that, so there is only one.
      element('vcpu', {}, String(shape.accelerator === 'tcg' ? 1 : shape.cpus)),
      system(plan),
      features(shape),
      processor(shape),
      ...['on_poweroff', 'on_reboot', 'on_crash'].map((event) => element(event, {}, 'destroy')),
      devices(plan),
    ),
  );
}
