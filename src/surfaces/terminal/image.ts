import { z } from 'zod';
import { debianPackages, SHELL_ENV, TOOL_PACKAGES } from '../../plugin/debian-packages.js';
import type { ImageRecipe } from '../../plugin/surface.js';

export const WORKDIR = '/workspace';

export const terminalSettings = z.object({
  packages: debianPackages.describe('Debian packages to add to the image'),
});

export function terminalImage({ packages }: z.output<typeof terminalSettings>): ImageRecipe {
  return {
    name: 'terminal',
    packages: [...TOOL_PACKAGES, ...packages],
    env: SHELL_ENV,
    workdir: WORKDIR,
    warmUp: [
      ['bash', '-c', 'git --version; node -e ""; ls; cat /etc/hostname'],
      ...Array.from({ length: 12 }, () => ['bash', '-c', 'echo']),
    ],
  };
}
