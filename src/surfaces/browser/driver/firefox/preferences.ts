import { FIREFOX_PREFERENCES } from '../../../shared/driver/quiet-browsers.js';
import { DOWNLOADS } from '../../wire.js';

/** Beside those that Firefox sets by itself when it is driven. */
export const PREFERENCES: Record<string, string | number | boolean> = {
  ...FIREFOX_PREFERENCES,
  'browser.chrome.site_icons': false,
  // A process that started before a template was saved would give every rig the same randomness.
  'dom.ipc.processPrelaunch.enabled': false,
  'dom.ipc.keepProcessesAlive.web': 0,
  'dom.ipc.processReuse.unusedGraceMs': 0,
  // All frames of a tab stay in one process: the rig is the enclosure, and a process is slow to start under emulation.
  'fission.webContentIsolationStrategy': 0,
  'browser.tabs.remote.separatePrivilegedContentProcess': false,
  'browser.sessionhistory.max_total_viewers': 0,
  'gfx.webrender.software': true,
  // A pop-up is a tab, and nothing of the browser's own lies over a page.
  'browser.link.open_newwindow.restriction': 0,
  'browser.tabs.inTitlebar': 0,
  'browser.formfill.enable': false,
  'widget.disable_file_pickers': true,
  'print.enabled': false,
  'network.protocol-handler.external-default': false,
  'network.protocol-handler.external.mailto': false,
  'permissions.default.desktop-notification': 2,
  'permissions.default.geo': 2,
  'middlemouse.paste': false,
  'general.smoothScroll': false,
  'general.autoScroll': false,
  'layout.spellcheckDefault': 0,
  'ui.key.menuAccessKeyFocuses': false,
  'browser.quitShortcut.disabled': true,
  'media.autoplay.default': 0,
  'dom.disable_beforeunload': false,
  'browser.download.folderList': 2,
  'browser.download.dir': DOWNLOADS,
  'browser.download.alwaysOpenPanel': false,
  'dom.block_download_insecure': false,
  'pdfjs.disabled': true,
  'devtools.jsonview.enabled': false,
};
