import type { ErrorCode } from '../../plugin/index.js';

/** What the driver can report, in the server's own words. What the page had to do with it goes apart, as guest text. */
export const FAULTS = {
  stale_ref: [
    'action_failed',
    'ref: it is stale. Its element has left the page, or is in another tab. Use extract for fresh refs.',
  ],
  stale_still: [
    'action_failed',
    'coordinate: it is stale. The viewport or the page has changed since your last screenshot. Take another.',
  ],
  outside: ['invalid', 'coordinate: it is outside your last screenshot, or the viewport if you took none.'],
  off_picture: ['invalid', 'x, y: this is outside the live picture.'],
  bad_selector: ['invalid', 'selector: this is not a CSS selector. To find text, use extract with a query.'],
  no_match: ['action_failed', 'selector: nothing on the page matches it.'],
  ambiguous: ['action_failed', 'selector: it matches several elements. Use the ref of one.'],
  hidden: ['action_failed', 'The element is not visible.'],
  moving: ['action_failed', 'The element keeps moving.'],
  covered: ['action_failed', 'The element is covered by another.'],
  disabled: ['action_failed', 'The element is disabled or read-only.'],
  not_a_field: ['action_failed', 'The element is not a field that this action can set. Try click, or type.'],
  bad_value: ['action_failed', 'The field does not take that value.'],
  no_option: ['action_failed', 'The list has no such option.'],
  dialog_open: ['action_failed', 'A dialog blocks the page. Answer it with the dialog action.'],
  no_dialog: ['action_failed', 'No dialog is open in this tab.'],
  not_loaded: ['action_failed', 'The page could not be loaded.'],
  no_answer: ['action_failed', 'The site did not answer in time, so loading was stopped.'],
  no_history: ['action_failed', "This tab's history goes no further."],
  no_tab: ['action_failed', 'tab: there is no such tab. The tabs action lists them.'],
  tab_closed: ['action_failed', 'The tab has closed.'],
  many_tabs: ['busy', 'The browser has as many tabs as it can. Close one.'],
  timed_out: ['action_failed', 'The wait timed out.'],
  threw: ['action_failed', 'The script threw an error.'],
  crashed: ['action_failed', 'The page crashed. Its tab is blank now, and reload loads it again.'],
  hung: ['action_failed', 'The page hung, and was ended. Its tab is blank now, and reload loads it again.'],
  exited: ['action_failed', 'The browser crashed, and its tabs are gone. The next action starts it again.'],
  no_chooser: [
    'action_failed',
    'The element is no file input, and clicking it opened no file chooser. For a drop zone, use drop.',
  ],
  one_file: ['action_failed', 'paths: this input takes one file.'],
  drop_refused: ['action_failed', 'The page takes no drop there.'],
  too_long: [
    'action_failed',
    'This page is too long for this engine to capture more than the viewport. Scroll, and take a screenshot of the viewport.',
  ],
  no_download: ['action_failed', 'No such download has finished.'],
  failed: ['action_failed', 'The browser could not do it.'],
} as const satisfies Record<string, readonly [ErrorCode, string]>;

export type FaultCode = keyof typeof FAULTS;
