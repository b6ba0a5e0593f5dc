import { z } from 'zod';
import { debianPackages, FONT_PACKAGES } from '../shared/debian-packages.js';
import { EMULATED_PACE } from '../shared/picture/measures.js';
import type { ImageRecipe, RegistryNeeds } from '../../plugin/index.js';
import { CHROMIUM, ENGINES, type EngineName, type StartRequest } from './wire.js';

const COMMON = [...FONT_PACKAGES, 'ca-certificates', 'pulseaudio'];
/** Only Chromium can drag and drop without a screen. */
const SCREEN = ['xvfb', 'xclip'];

const PACKAGES: Record<EngineName, string[]> = {
  chromium: ['chromium', 'libnss3-tools'],
  firefox: ['firefox-esr', ...SCREEN],
  webkit: ['gir1.2-webkit2-4.1', 'gjs', 'glib-networking', 'shared-mime-info', ...SCREEN],
};

const CHROMIUM_NEEDS: RegistryNeeds = {
  source: 'registry',
  wanted: {
    [CHROMIUM]: ['chromium', ...FONT_PACKAGES, 'ca-certificates'],
    certutil: ['libnss3-tools'],
    pulseaudio: ['pulseaudio'],
  },
  required: [CHROMIUM],
};

export const browserSettings = z.object({
  packages: debianPackages.describe("Debian packages to add to each engine's image, such as fonts"),
});

export function browserImage({ packages }: z.output<typeof browserSettings>, named: string | null): ImageRecipe {
  const engine = z.enum(ENGINES).parse(named);
  return {
    name: engine,
    packages: [...PACKAGES[engine], ...COMMON, ...packages],
    env: { PATH: '/usr/local/bin:/usr/sbin:/usr/bin', HOME: '/root', USER: 'root', LANG: 'C.UTF-8' },
    workdir: '/workspace',
    warmUp: [],
    custom: engine === 'chromium' ? CHROMIUM_NEEDS : undefined,
    warmDriver: { name: 'browser', request: { op: 'warm', engine, pace: EMULATED_PACE } satisfies StartRequest },
  };
}
