import type { ErrorCode } from '../../plugin/index.js';

/** What the driver can report, in the server's own words. What the guest had to do with it goes apart, as guest text. */
export const FAULTS = {
  stale_still: [
    'action_failed',
    'coordinate: it is stale. The screen has changed its size since your last screenshot. Take another.',
  ],
  outside: ['invalid', 'coordinate: it is outside the screenshot.'],
  region_outside: ['invalid', 'region: it reaches outside the screenshot.'],
  bad_key: [
    'invalid',
    'text: expected keys as xdotool names them, such as Return, Page_Down or ctrl+s. Use type for words.',
  ],
  no_drag: ['action_failed', 'No drag is in flight. Start one with left_mouse_down and mouse_move.'],
  no_window: ['not_found', 'window: there is no such window. list_windows shows them.'],
  no_app: [
    'not_found',
    'app: the rig has no such program. Give terminal, files, editor, chromium, firefox, webkit or the name of a program, with any arguments in args.',
  ],
  app_failed: ['action_failed', 'The app ended with an error.'],
  no_file: ['not_found', 'paths: this rig has no such file.'],
  exited: ['action_failed', 'The desktop crashed, and its windows are gone. The next action starts it again.'],
} as const satisfies Record<string, readonly [ErrorCode, string]>;

export type FaultCode = keyof typeof FAULTS;

export class Fault extends Error {
  constructor(
    readonly code: FaultCode,
    detail = '',
  ) {
    super(detail);
  }
}
