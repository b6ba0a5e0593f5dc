import { type Accelerator, isAtLeast, type Qemu } from './host-qemu.js';

/** A model of QEMU's, and the features that are added to it or taken away. libvirt knows them by the same names. */
interface Processor {
  model: string;
  features: Record<string, boolean>;
}

/** Without "arat" an idle guest keeps its timer ticking. "rdrand" tells apart the keys of programs from one template. */
const WESTMERE = { model: 'Westmere', features: { arat: true, rdrand: true, 'spec-ctrl': false } };
/** The oldest model with AVX, with the rest of x86-64-v3, and without what QEMU cannot emulate. It needs QEMU 7.2. */
const X86_64_V3 = {
  model: 'SandyBridge',
  features: {
    ...WESTMERE.features,
    ...Object.fromEntries(['avx2', 'bmi1', 'bmi2', 'f16c', 'fma', 'abm', 'movbe'].map((name) => [name, true])),
    x2apic: false,
    'tsc-deadline': false,
  },
};

export function processorOf(qemu: Qemu, accelerator: Accelerator, withoutAvx = false): Processor {
  const emulated = accelerator === 'tcg';
  // An Arm guest can run guests of its own only if its board is told so.
  if (qemu.arch === 'arm64') return { model: emulated ? 'cortex-a72' : 'host', features: {} };
  // Nested virtualisation is a large part of the host's kernel, which a guest would otherwise reach.
  if (!emulated) return { model: 'host', features: { vmx: false, svm: false } };
  return isAtLeast(qemu, 7, 2) && !withoutAvx ? X86_64_V3 : WESTMERE;
}

/** As the value of QEMU's `-cpu`. */
export function cpuOption({ model, features }: Processor): string {
  return [model, ...Object.entries(features).map(([name, on]) => (on ? '+' : '-') + name)].join(',');
}

/** That of a saved machine whose files name none. */
export function unnamedCpuOption(qemu: Qemu, accelerator: Accelerator): string {
  if (accelerator !== 'tcg') return 'host';
  return qemu.arch === 'arm64' ? 'cortex-a72' : cpuOption(WESTMERE);
}
