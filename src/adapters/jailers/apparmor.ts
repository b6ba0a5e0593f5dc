import { appArmorLauncher } from '../../plugin/user-namespace.js';
import type { Jailer } from './jailer.js';

export const APPARMOR_FIX =
  "AppArmor restricts user namespaces here. Run `rigyard setup --apparmor` to load a profile that allows them for Rigyard's jailer alone.";

/** A plan with a `root` is left as it is. Whoever mounts that root needs the profile earlier, and the jailer inherits it. */
export function underAppArmor(jailer: Jailer): Jailer {
  return { ...jailer, command: (plan) => [...(plan.root ? [] : appArmorLauncher()), ...jailer.command(plan)] };
}
