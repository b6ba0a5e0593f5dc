import { z } from 'zod';
import { debianPackages, FONT_PACKAGES, SHELL_ENV, TOOL_PACKAGES } from '../shared/debian-packages.js';
import { EMULATED_PACE } from '../shared/picture/measures.js';
import type { ImageRecipe } from '../../plugin/index.js';
import type { StartRequest } from './wire.js';

/** All that the driver cannot do without. A disk with a session of its own needs only the first. */
export const REQUIRED_PACKAGES = ['xvfb', 'jwm'];

const APPS = ['lxterminal', 'pcmanfm', 'l3afpad', 'xclip'];
/** WebKit's library comes with a browser. */
const BROWSERS = ['chromium', 'firefox-esr', 'libwebkit2gtk-4.1-0', 'glib-networking'];
const SUPPORT = ['dbus-daemon', 'pulseaudio', 'shared-mime-info', 'librsvg2-common', 'adwaita-icon-theme-legacy'];

export const computerSettings = z.object({
  packages: debianPackages.describe('Debian packages to add to the image, such as more apps'),
});

export function computerImage({ packages }: z.output<typeof computerSettings>): ImageRecipe {
  return {
    name: 'computer',
    packages: [...REQUIRED_PACKAGES, ...APPS, ...BROWSERS, ...SUPPORT, ...FONT_PACKAGES, ...TOOL_PACKAGES, ...packages],
    env: SHELL_ENV,
    workdir: '/workspace',
    custom: { source: 'disk' },
    warmUp: [],
    warmDriver: { name: 'computer', request: { op: 'warm', pace: EMULATED_PACE } satisfies StartRequest },
  };
}
