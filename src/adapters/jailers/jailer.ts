/** What a jailed program gets. It has no network, and sees no process and no file of the host but these. */
export interface JailPlan {
  argv: string[];
  /** A folder that becomes `/`, writable. Without one, the program sees the host's installed programs, read-only. */
  root?: string;
  readOnly?: string[];
  writable?: string[];
  devices?: string[];
  hostname: string;
  /** With these it is root inside its own user namespace. Without, it is nobody. */
  capabilities?: string[];
  /** One seccomp filter, said in two ways: as BPF on a descriptor that the jailer inherits, and in nsjail's language. */
  seccomp?: { programFd: number; policy: string };
  /** How many descriptors it inherits, from 3 up. */
  fdCount: number;
}

export interface Jailer {
  readonly name: 'nsjail' | 'bubblewrap' | 'none';
  /** The command that runs the plan. */
  command(plan: JailPlan): string[];
}

export const NOBODY = 65534;

/** Where a host keeps its programs and their libraries. Not every host has each. */
export const SYSTEM_PATHS = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib64',
  '/etc/ld.so.cache',
  '/etc/alternatives',
  '/nix/store',
];
