export type Accelerator = 'kvm' | 'hvf' | 'tcg';

/** The QEMU of this host. */
export interface Qemu {
  program: string;
  version: [major: number, minor: number];
  platform: NodeJS.Platform;
  arch: 'x64' | 'arm64';
  /** The rate of the host's time stamp counter, if it is known. */
  tscKhz: number | undefined;
}

export function isAtLeast({ version }: Qemu, major: number, minor: number): boolean {
  return version[0] > major || (version[0] === major && version[1] >= minor);
}
