import { z } from 'zod';
import { actionsFor } from '../shared/phone/action.js';
import { appActions, argvField, installing, running, timeoutField } from '../shared/phone/app-actions.js';
import { sourceFields, withApp } from '../shared/phone/app-source.js';
import { screenActions } from '../shared/phone/screen-actions.js';
import { PHONE_SURFACE, phoneTool } from '../shared/phone/surface.js';
import { defineSurface } from '../../plugin/index.js';
import { IosDriver, iosSettings } from './driver.js';
import type { IosHandset } from './handset.js';
import { trySimctl } from './simctl.js';

/** The owner has to read all of it. */
const MAX_ARGV_BYTES = 2000;

const define = actionsFor<IosHandset>();

/** What could hide or reorder a part of it on the screen is spelled out. */
const shown = (argv: string[]): string =>
  JSON.stringify(argv).replaceAll(
    /[^!-~ ]|(?<= ) /g,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

const install_app = define({
  description: 'Install an .app folder that was built for the simulator.',
  input: z.object(sourceFields('.app')),
  run: (source, context) =>
    installing(context, () => withApp(source, context, (folder) => context.handset.install(folder, context.signal))),
});

const spawn = define({
  description: 'Run a program in the simulator. It really runs on the Mac, so the owner confirms each command first.',
  input: z.object({ argv: argvField(MAX_ARGV_BYTES), timeout_ms: timeoutField }),
  record: ({ argv }) => ({ argv }),
  async run({ argv, timeout_ms }, context) {
    await context.requireOwnersApproval(`run this on the Mac, with all the server's files and network? ${shown(argv)}`);
    return running(timeout_ms, context, (options) => trySimctl(['spawn', context.handset.udid, ...argv], options));
  },
});

export const ios = defineSurface({
  ...PHONE_SURFACE,
  name: 'ios',
  tool: phoneTool('ios_use', 'Use a throwaway iOS simulator, if the host is a Mac.'),
  choosers: { device: 'Its kind, such as iPhone 16 Pro. Default: the latest iPhone' },
  settings: iosSettings,
  devices: (settings, folder) => new IosDriver(settings, folder),
  actions: { ...screenActions, install_app, ...appActions, spawn },
});
