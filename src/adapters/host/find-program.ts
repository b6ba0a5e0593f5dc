import which from 'which';

/** Debian leaves the system's own programs, such as `mke2fs`, off an ordinary user's path. */
export function programPath(): string {
  return `${process.env.PATH ?? '/usr/bin:/bin'}:/usr/sbin:/sbin`;
}

export function findProgram(name: string): string | undefined {
  return which.sync(name, { path: programPath(), nothrow: true }) ?? undefined;
}
