import { z } from 'zod';
import { debianPackages } from '../../plugin/debian-packages.js';
import type { ImageRecipe } from '../../plugin/surface.js';

export const WORKDIR = '/workspace';

const PACKAGES = [
  ...['bash', 'git', 'curl', 'ca-certificates', 'socat', 'rsync', 'jq', 'netbase', 'iproute2', 'openssh-client'],
  ...['gcc', 'g++', 'libc6-dev', 'make', 'patch', 'python3', 'python3-pip', 'python3-venv', 'nodejs', 'npm'],
  ...['bzip2', 'xz-utils', 'zstd', 'zip', 'unzip', 'file', 'less', 'procps', 'vim', 'ripgrep'],
];

export const terminalSettings = z.object({
  packages: debianPackages.describe('Debian packages to add to the image'),
});

export function terminalImage({ packages }: z.output<typeof terminalSettings>): ImageRecipe {
  return {
    name: 'terminal',
    packages: [...PACKAGES, ...packages],
    env: {
      PATH: '/root/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
      HOME: '/root',
      USER: 'root',
      SHELL: '/bin/bash',
      LANG: 'C.UTF-8',
      DEBIAN_FRONTEND: 'noninteractive',
      // The machine is thrown away, so there is no system Python to protect.
      PIP_BREAK_SYSTEM_PACKAGES: '1',
    },
    workdir: WORKDIR,
    warmUp: [
      ['bash', '-c', 'git --version; node -e ""; ls; cat /etc/hostname'],
      ...Array.from({ length: 12 }, () => ['bash', '-c', 'echo']),
    ],
  };
}
