import { existsSync, readFileSync } from 'node:fs';
import type { Availability } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { messageOf } from '../../protocol/errors.js';
import { findProgram } from '../host/find-program.js';
import { bubblewrap } from './bubblewrap.js';
import type { Jailer } from './jailer.js';
import { nsjail } from './nsjail.js';

export const JAILER_CHOICES = ['auto', 'nsjail', 'bubblewrap', 'none'] as const;
export type JailerChoice = (typeof JAILER_CHOICES)[number];

export type JailerStatus = Extract<Availability, { available: false }> | { available: true; jailer: Jailer };

const WITHOUT = 'To run QEMU without a jail, set [rigs] jailer = "none" in settings.toml.';

/** Kernel settings that block user namespaces: the value that blocks, and one that does not. */
const SWITCHES = [
  { name: 'kernel.apparmor_restrict_unprivileged_userns', blocks: '1', allows: '0' },
  { name: 'kernel.unprivileged_userns_clone', blocks: '0', allows: '1' },
  { name: 'user.max_user_namespaces', blocks: '0', allows: '15000' },
];

function readSwitch(name: string): string | undefined {
  const path = `/proc/sys/${name.replaceAll('.', '/')}`;
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined;
}

export function namespaceFix(read: (name: string) => string | undefined = readSwitch): string {
  const found = SWITCHES.find(({ name, blocks }) => read(name) === blocks);
  if (!found)
    return 'Allow user namespaces. In a container, that takes a seccomp profile that permits them, and a /proc with no masked paths.';
  return `User namespaces are blocked. To allow them, run \`sudo sysctl -w ${found.name}=${found.allows}\`. To keep that after a reboot, put the setting in a file in /etc/sysctl.d.`;
}

/** Finds the jailer, and tries it. A host without one never steps down to none by itself. */
export async function chooseJailer(choice: JailerChoice): Promise<JailerStatus> {
  if (choice === 'none') return { available: true, jailer: { name: 'none', command: ({ argv }) => argv } };
  if (process.platform !== 'linux') return { available: false, detail: 'Only Linux has a jailer.', fix: WITHOUT };

  const nsjailPath = choice === 'bubblewrap' ? undefined : findProgram('nsjail');
  const bwrapPath = choice === 'nsjail' ? undefined : findProgram('bwrap');
  const jailer = nsjailPath ? nsjail(nsjailPath) : bwrapPath ? bubblewrap(bwrapPath) : undefined;
  if (!jailer) {
    const fix = choice === 'nsjail' ? 'Install it, or set [rigs] jailer = "bubblewrap".' : 'Run `rigyard setup`.';
    return { available: false, detail: `${choice === 'nsjail' ? choice : 'bubblewrap'} is not installed.`, fix };
  }
  try {
    const [program = '', ...args] = jailer.command({ argv: ['/bin/sh', '-c', ':'], hostname: 'trial', fdCount: 0 });
    await runProgram(program, args);
    return { available: true, jailer };
  } catch (error) {
    return {
      available: false,
      detail: `${jailer.name} cannot make a jail: ${messageOf(error)}`,
      fix: `${namespaceFix()} ${WITHOUT}`,
    };
  }
}
