import { z } from 'zod';
import { debianPackages, SHELL_ENV, TOOL_PACKAGES } from '../shared/debian-packages.js';
import type { ImageRecipe } from '../../plugin/index.js';

export const WORKDIR = '/workspace';

const BASELINE = {
  ...Object.fromEntries(
    ['bash', 'git', 'curl', 'socat', 'rsync', 'jq', 'g++', 'make', 'python3', 'bzip2', 'zip', 'unzip'].map((name) => [
      name,
      [name],
    ]),
  ),
  gcc: ['gcc', 'libc6-dev'],
  node: ['nodejs'],
  npm: ['npm'],
  xz: ['xz-utils'],
  'update-ca-certificates': ['ca-certificates'],
};

export const terminalSettings = z.object({
  packages: debianPackages.describe('Debian packages to add to the image'),
});

export function terminalImage({ packages }: z.output<typeof terminalSettings>): ImageRecipe {
  return {
    name: 'terminal',
    packages: [...TOOL_PACKAGES, ...packages],
    env: SHELL_ENV,
    workdir: WORKDIR,
    custom: { source: 'registry', wanted: BASELINE, required: [] },
    warmUp: [
      ['bash', '-c', 'git --version; node -e ""; ls; cat /etc/hostname'],
      ...Array.from({ length: 12 }, () => ['bash', '-c', 'echo']),
    ],
  };
}
