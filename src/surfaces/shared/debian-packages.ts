import { z } from 'zod';

const packageName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z0-9][a-z0-9+.-]{1,99}$/, 'expected the name of one Debian package');

/** The setting with which an admin adds to a surface's image. */
export const debianPackages = z.array(packageName).max(500).default([]);

/** The tools of any rig that has a shell. */
export const TOOL_PACKAGES = [
  'bash',
  'git',
  'curl',
  'ca-certificates',
  'socat',
  'rsync',
  'jq',
  'netbase',
  'iproute2',
  'openssh-client',
  'gcc',
  'g++',
  'libc6-dev',
  'make',
  'patch',
  'python3',
  'python3-pip',
  'python3-venv',
  'nodejs',
  'npm',
  'bzip2',
  'xz-utils',
  'zstd',
  'zip',
  'unzip',
  'file',
  'less',
  'procps',
  'vim',
  'ripgrep',
  'git-lfs',
  'sudo',
  'tmux',
  'kmod',
  'openssh-sftp-server',
  'p11-kit-modules',
];

/** For any rig that has a screen. */
export const FONT_PACKAGES = ['fontconfig', 'fonts-liberation', 'fonts-wqy-microhei', 'fonts-noto-color-emoji'];

/** What that shell starts with. */
export const SHELL_ENV = {
  PATH: '/root/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
  HOME: '/root',
  USER: 'root',
  SHELL: '/bin/bash',
  LANG: 'C.UTF-8',
  DEBIAN_FRONTEND: 'noninteractive',
  // The machine is thrown away, so there is no system Python to protect.
  PIP_BREAK_SYSTEM_PACKAGES: '1',
};
