// Runs in Firefox's own window, for what WebDriver BiDi has no command or event for.
import { HELPER } from '../page-api.js';
import type { FirefoxApi, ShellEvent } from '../shell-api.js';

/** The page fills the window, so that a point of the viewport is that point of the screen. */
const BARE = `
  body { min-width: 0 !important; }
  #navigator-toolbox, #statuspanel, #sidebar-container, #sidebar-main, #notifications-toolbar, .notificationbox-stack { display: none !important; }
  #browser, #tabbrowser-tabbox, #tabbrowser-tabpanels, .browserSidebarContainer, .browserContainer, .browserStack {
    margin: 0 !important; padding: 0 !important; border: 0 !important; border-radius: 0 !important; outline: 0 !important; min-width: 0 !important;
  }`;
/** A load that ends so was stopped, or turned into a download. */
const HARMLESS = [
  'NS_OK',
  'NS_BINDING_ABORTED',
  'NS_BINDING_RETARGETED',
  'NS_ERROR_ABORT',
  'NS_BINDING_CANCELLED_OLD_LOAD',
  'NS_ERROR_PARSED_DATA_CACHED',
];

const { NavigableManager } = ChromeUtils.importESModule<{
  NavigableManager: { getIdForBrowser(browser: FirefoxBrowser): string };
}>('chrome://remote/content/shared/NavigableManager.sys.mjs');

const idOf = (browser: FirefoxBrowser): string => NavigableManager.getIdForBrowser(browser);

function tabOf(page: string): FirefoxTab {
  const tab = gBrowser.tabs.find(({ linkedBrowser }) => idOf(linkedBrowser) === page);
  if (!tab) throw new Error('The tab has closed.');
  return tab;
}

const browserOf = (page: string): FirefoxBrowser => tabOf(page).linkedBrowser;

function start(tell: (...event: ShellEvent) => void): void {
  document.head.append(Object.assign(document.createElement('style'), { textContent: BARE }));
  document.documentElement.style.setProperty('min-width', '0', 'important');
  // A menu that no still shows would take the next click.
  // A list's has to open and close, or its page would wait for it.
  const isList = ({ target }: Event): boolean => (target as Element).closest('#ContentSelectDropdown') !== null;
  addEventListener('popupshowing', (event) => isList(event) || event.preventDefault(), true);
  addEventListener('popupshown', ({ target }) => (target as Element & { hidePopup(): void }).hidePopup(), true);
  for (const keys of document.querySelectorAll('keyset')) keys.remove();

  const follow = (name: 'opened' | 'closed') => (event: Event) =>
    tell(name, idOf((event.target as FirefoxTab).linkedBrowser));
  gBrowser.tabContainer.addEventListener('TabOpen', follow('opened'));
  gBrowser.tabContainer.addEventListener('TabClose', follow('closed'));
  addEventListener('oop-browser-crashed', (event) => tell('crashed', idOf(event.target as FirefoxBrowser)), true);
  const { STATE_START, STATE_STOP, STATE_IS_NETWORK } = Ci.nsIWebProgressListener;
  const asking = new WeakSet<FirefoxBrowser>();
  gBrowser.addTabsProgressListener({
    onStateChange(browser, progress, _request, flags, status) {
      if (!progress?.isTopLevel || !(flags & STATE_IS_NETWORK)) return;
      const outcome = ChromeUtils.getXPCOMErrorName(status);
      asking[flags & STATE_START ? 'add' : 'delete'](browser);
      if (flags & STATE_START) tell('progress', idOf(browser), 'asked');
      if (flags & STATE_STOP) tell('progress', idOf(browser), 'idle', HARMLESS.includes(outcome) ? undefined : outcome);
    },
    onLocationChange(browser, progress) {
      if (progress?.isTopLevel && asking.delete(browser)) tell('progress', idOf(browser), 'arriving');
    },
  });
  for (const { linkedBrowser } of gBrowser.tabs) tell('opened', idOf(linkedBrowser));
}

const api: FirefoxApi = {
  close: (page) => gBrowser.removeTab(tabOf(page), { skipPermitUnload: true }),
  activate(page) {
    gBrowser.selectedTab = tabOf(page);
    browserOf(page).focus();
  },
  describe: (page) => ({ url: browserOf(page).currentURI.spec, title: browserOf(page).contentTitle }),
  navigate: (page, url) =>
    browserOf(page).loadURI(Services.io.newURI(url), {
      triggeringPrincipal: Services.scriptSecurityManager.getSystemPrincipal(),
    }),
  traverse(page, delta) {
    const browser = browserOf(page);
    if (!browser[delta < 0 ? 'canGoBack' : 'canGoForward']) return false;
    browser[delta < 0 ? 'goBack' : 'goForward'](false);
    return true;
  },
  reload: (page) => browserOf(page).reload(),
  stop: (page) => browserOf(page).stop(),
  pidOf: (page) => browserOf(page).browsingContext.currentWindowGlobal.osPid,
  resize({ width, height }) {
    moveTo(0, 0);
    resizeTo(width, height);
  },
  insertText(page, text) {
    browserOf(page).focus();
    type Processor = {
      beginInputTransaction(window: Window, listener: () => boolean): boolean;
      commitCompositionWith(text: string): boolean;
    };
    const processor = Cc['@mozilla.org/text-input-processor;1'].createInstance<Processor>(Ci.nsITextInputProcessor);
    processor.beginInputTransaction(window, () => true);
    processor.commitCompositionWith(text);
  },
  async capture(page, { part, scale, quality }) {
    const rectangle = part ? new DOMRect(part.x, part.y, part.width, part.height) : null;
    const bitmap = await browserOf(page).browsingContext.currentWindowGlobal.drawSnapshot(rectangle, scale, 'white');
    const size = part
      ? { width: Math.round(part.width * scale), height: Math.round(part.height * scale) }
      : { width: Math.round(innerWidth * scale), height: Math.round(innerHeight * scale) };
    const canvas = Object.assign(document.createElement('canvas'), size);
    canvas.getContext('2d', { alpha: false })?.drawImage(bitmap, 0, 0);
    bitmap.close();
    return canvas.toDataURL('image/jpeg', quality / 100).replace(/^.*?,/, '');
  },
  renew(certificates) {
    type Database = { addCertFromBase64(der: string, trust: string): void };
    const database = Cc['@mozilla.org/security/x509certdb;1'].getService<Database>(Ci.nsIX509CertDB);
    for (const pem of certificates) database.addCertFromBase64(pem.replaceAll(/-----.*?-----|\s/g, ''), 'C,,');
  },
};

Reflect.set(globalThis, HELPER, { ...api, start });
