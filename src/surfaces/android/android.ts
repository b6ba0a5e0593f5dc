import { z } from 'zod';
import { actionsFor, DONE } from '../shared/phone/action.js';
import {
  appActions,
  appId,
  argvField,
  installed,
  installing,
  running,
  timeoutField,
} from '../shared/phone/app-actions.js';
import { sourceFields, withApp } from '../shared/phone/app-source.js';
import { screenActions } from '../shared/phone/screen-actions.js';
import { PHONE_SURFACE, phoneTool } from '../shared/phone/surface.js';
import { defineSurface } from '../../plugin/index.js';
import { AndroidDriver, androidSettings } from './driver.js';
import type { AndroidHandset } from './handset.js';

/** adb takes 64 KB in all, and a quote is sent as four characters. */
const MAX_ARGV_BYTES = 15 * 1024;

const define = actionsFor<AndroidHandset>();

const install_apk = define({
  description: 'Install an app.',
  input: z.object(sourceFields('.apk')),
  run: (source, context) =>
    installing(context, () => withApp(source, context, (file) => context.handset.install(file, context.signal))),
});

const clear_app_data = define({
  description: 'End it, and make it as new.',
  input: z.object({ app: appId }),
  async run({ app }, context) {
    await context.handset.clearData(await installed(app, context), context.signal);
    return DONE;
  },
});

const shell = define({
  description: 'Run a program on the phone. Each word reaches it as it is: for a pipe, run sh -c.',
  input: z.object({ argv: argvField(MAX_ARGV_BYTES), timeout_ms: timeoutField }),
  record: ({ argv }) => ({ argv }),
  run: ({ argv, timeout_ms }, context) =>
    running(timeout_ms, context, (options) => context.handset.adb.shell(argv, options)),
});

export const android = defineSurface({
  ...PHONE_SURFACE,
  name: 'android',
  tool: phoneTool('mobile_use', 'Use an Android emulator of the host.'),
  choosers: {
    device: "A serial, or a virtual device's name. Default: any running emulator",
    own_instance: 'Start an emulator whose state is thrown away',
  },
  settings: androidSettings,
  devices: (settings) => new AndroidDriver(settings),
  actions: { ...screenActions, install_apk, ...appActions, clear_app_data, shell },
});
