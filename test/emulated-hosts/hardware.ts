/** What the package needs to build images: Node.js, and what `scripts/system-packages` installs for that on a host with apt. */
const BUILDERS = ['ca-certificates', 'nodejs', 'e2fsprogs', 'mmdebstrap', 'fakeroot', 'uidmap', 'xz-utils', 'zstd'];
const SYSTEM = ['linux-image-cloud-amd64', 'systemd-sysv', 'udev', 'kmod', 'tiny-initramfs', 'openssh-server', 'sudo'];
const FOR_RIGS = ['qemu-system-x86', 'qemu-utils', 'bubblewrap', 'git'];

/** The kinds of machine, and what is installed on each. */
export const HARDWARE = {
  pc: {
    arch: 'x64',
    debianArch: 'amd64',
    // The host without apt is made of the same files, and reads its mirror from debootstrap.
    packages: [...BUILDERS, ...SYSTEM, ...FOR_RIGS, 'apparmor', 'apparmor-profiles', 'debootstrap'],
  },
  arm: { arch: 'arm64', debianArch: 'arm64', packages: BUILDERS },
};

export type Hardware = (typeof HARDWARE)[keyof typeof HARDWARE];
