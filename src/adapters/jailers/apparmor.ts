import { existsSync } from 'node:fs';
import type { Jailer } from './jailer.js';

export const APPARMOR_FIX =
  "AppArmor restricts user namespaces here. Run `rigyard setup --apparmor` to load a profile that allows them for Rigyard's jailer alone.";

/** The words that put a command under Rigyard's AppArmor profile, if `scripts/apparmor-profile` has installed that for this user. */
export function appArmorLauncher(): string[] {
  return [`/usr/local/libexec/rigyard/jailer-${process.getuid?.()}`].filter(existsSync);
}

/** A plan with a `root` is left as it is. Whoever mounts that root needs the profile earlier, and the jailer inherits it. */
export function underAppArmor(jailer: Jailer): Jailer {
  return { ...jailer, command: (plan) => [...(plan.root ? [] : appArmorLauncher()), ...jailer.command(plan)] };
}
