import { readFileSync } from 'node:fs';
import { runProgram } from '../../plugin/programs.js';
import { withSubordinateIds } from '../../plugin/user-namespace.js';
import { programPath } from '../host/find-program.js';
import { packageFile } from '../host/package-files.js';
import { digest } from '../images/build-cache.js';
import { NOBODY } from '../jailers/jailer.js';

export const HOST_USER = process.getuid?.() ?? 0;

/** Beside root. Debian's `nobody` is 65534. */
export const OTHER_USERS = 65_535;
/** Root needs no grant, so it takes ids that neither `useradd` nor systemd hands out. */
const FIRST_UNGRANTED_ID = 0x7000_0000;

/** The host's ids that stand for a jail's users. */
export interface JailUsers {
  /** It changes when the ids do. */
  key: string;
  /** Only for the host's root, which can give files to these ids without entering the jail. */
  hostIdOf?(id: number): number;
  /** The words that run a command as root of those users. */
  enter: string[];
}

/** Rejects if the host has no subordinate ids for this user. */
export async function findJailUsers(): Promise<JailUsers> {
  if (HOST_USER === 0) {
    const [, granted, count] = /^(?:root|0):(\d+):(\d+)$/m.exec(grants()) ?? [];
    const first = Number(count) >= OTHER_USERS ? Number(granted) : FIRST_UNGRANTED_ID;
    return {
      key: String(first),
      hostIdOf: (id) => (id === 0 ? NOBODY : first + id - 1),
      enter: ['bash', packageFile('assets/machine/jail-users.sh'), ...[NOBODY, first, OTHER_USERS].map(String)],
    };
  }
  const enter = withSubordinateIds();
  const [program, ...args] = [...enter, 'cat', '/proc/self/uid_map', '/proc/self/gid_map'];
  return { key: digest(await runProgram(program, args, { env: { PATH: programPath() } })), enter };
}

function grants(): string {
  try {
    return readFileSync('/etc/subuid', 'utf8');
  } catch {
    return '';
  }
}
