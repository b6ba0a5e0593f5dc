// Gives the SDK the types of the built-in surfaces, which it may not import itself. This file has no code.
import type { z } from 'zod';
import type { android } from '../surfaces/android/android.js';
import type { browser, pageActions } from '../surfaces/browser/browser.js';
import type { ViewState } from '../surfaces/browser/view.js';
import type { computer } from '../surfaces/computer/computer.js';
import type { DesktopState } from '../surfaces/computer/wire.js';
import type { ios } from '../surfaces/ios/ios.js';
import type { PhoneState } from '../surfaces/shared/phone/view.js';
import type { viewMessage } from '../surfaces/shared/picture/view-messages.js';
import type { terminal } from '../surfaces/terminal/terminal.js';

declare module '../client/actions.js' {
  interface SurfaceTypes {
    actions: (typeof terminal | typeof browser | typeof computer | typeof android | typeof ios)['actions'];
    pageActions: typeof pageActions;
    pictureInput: z.input<typeof viewMessage>;
    pictureState: ViewState | DesktopState | PhoneState;
  }
}
