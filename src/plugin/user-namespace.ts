import { existsSync } from 'node:fs';

/** The words that put a command under Rigyard's AppArmor profile, if `scripts/apparmor-profile` has installed that for this user. */
export function appArmorLauncher(): string[] {
  return [`/usr/local/libexec/rigyard/jailer-${process.getuid?.()}`].filter(existsSync);
}

/** The words that run a command as root of this user's subordinate ids, which own some of a jail's files. */
export function withSubordinateIds(...flags: string[]): [program: string, ...args: string[]] {
  const [program, ...args] = [...appArmorLauncher(), 'unshare'];
  return [program, ...args, '--map-auto', '--map-root-user', ...flags];
}
