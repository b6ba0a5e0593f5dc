import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Jailer, JailPlan } from '../jailers/jailer.js';
import type { Accelerator, Qemu } from './host-qemu.js';

/** The folders of QEMU's own files and libraries, beyond those that every jail has. */
export function installationOf({ program, platform }: Pick<Qemu, 'program' | 'platform'>): string[] {
  // Homebrew keeps each library in a folder of its own, and its users' databases beside them.
  const brew = /^(.*)\/Cellar\//.exec(program)?.[1];
  if (brew) return ['Cellar', 'opt', 'lib'].map((name) => join(brew, name)).filter(existsSync);
  const prefix = dirname(dirname(program));
  return prefix === '/' || (platform === 'linux' && prefix.startsWith('/usr')) ? [] : [prefix];
}

/** The command that runs QEMU in its jail, for a machine and for the check of the host alike. */
export function confinedQemu(
  jailer: Jailer,
  qemu: Pick<Qemu, 'program' | 'platform'>,
  accelerator: Accelerator,
  plan: Omit<JailPlan, 'hostname' | 'devices'>,
): string[] {
  return jailer.command({
    ...plan,
    hostname: 'qemu',
    readOnly: [...installationOf(qemu), ...(plan.readOnly ?? [])],
    devices: accelerator === 'kvm' ? ['/dev/kvm'] : [],
  });
}
