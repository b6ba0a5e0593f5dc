const COMMON = ['systemd-sysv', 'udev', 'kmod', 'tiny-initramfs', 'openssh-server', 'ca-certificates', 'nodejs', 'git'];
const QEMU = ['qemu-utils', 'bubblewrap'];
/** The rest of what `scripts/system-packages` installs on a host with apt. */
const BUILDERS = ['e2fsprogs', 'mmdebstrap', 'fakeroot', 'uidmap', 'xz-utils', 'skopeo', 'zstd'];

const PC = {
  arch: 'x64',
  debianArch: 'amd64',
  // QEMU emulates AMD's virtualisation, so KVM works in this machine.
  qemu: ['qemu-system-x86_64', '-machine', 'q35', '-cpu', 'EPYC,+svm,+npt'],
  // Under emulation the kernel can hang while it measures its timers.
  kernelArguments: 'console=ttyS0 tsc=reliable no_timer_check',
};
const PC_PACKAGES = [...COMMON, ...QEMU, 'linux-image-cloud-amd64', 'qemu-system-x86'];

/** The emulated machines, and what is installed on each. */
export const HARDWARE = {
  pc: { ...PC, flavour: 'debian', packages: [...PC_PACKAGES, ...BUILDERS, 'apparmor', 'apparmor-profiles', 'sudo'] },
  arm: {
    arch: 'arm64',
    debianArch: 'arm64',
    flavour: 'debian',
    packages: [...COMMON, ...QEMU, ...BUILDERS, 'linux-image-cloud-arm64', 'qemu-system-arm'],
  },
  'pc-without-apt': { ...PC, flavour: 'no-apt', packages: [...PC_PACKAGES, 'e2fsprogs'] },
};

export type Hardware = (typeof HARDWARE)[keyof typeof HARDWARE];
