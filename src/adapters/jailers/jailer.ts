/** What a jailed program gets. It has no network, and sees no process and no file of the host but these. */
export interface JailPlan {
  argv: string[];
  /** A folder that becomes `/`, writable. Without one, the program sees the host's installed programs, read-only. */
  root?: string;
  readOnly?: string[];
  writable?: string[];
  devices?: string[];
  /** The folder of the Unix sockets that it may accept on and connect to. It must also be among its files. */
  socketFolder?: string;
  hostname: string;
  /** With these it is root inside its own user namespace. Without, it is nobody. */
  capabilities?: string[];
  /** One seccomp filter, said in two ways: as BPF on a descriptor that the jailer inherits, and in nsjail's language. */
  seccomp?: { programFd: number; policy: string };
  /** How many descriptors it inherits, from 3 up. */
  fdCount: number;
}

export interface Jailer {
  readonly name: 'nsjail' | 'bubblewrap' | 'seatbelt' | 'none';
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
