// The parts of Firefox's own window that the driver uses. It runs there with the browser's privileges.
interface FirefoxUri {
  spec: string;
}

interface FirefoxBrowser extends HTMLElement {
  currentURI: FirefoxUri;
  contentTitle: string;
  canGoBack: boolean;
  canGoForward: boolean;
  browsingContext: {
    currentWindowGlobal: {
      osPid: number;
      drawSnapshot(part: DOMRect | null, scale: number, background: string): Promise<ImageBitmap>;
    };
  };
  loadURI(uri: FirefoxUri, options: { triggeringPrincipal: unknown }): void;
  goBack(needsInteraction: boolean): void;
  goForward(needsInteraction: boolean): void;
  reload(): void;
  stop(): void;
}

interface FirefoxTab extends EventTarget {
  linkedBrowser: FirefoxBrowser;
}

interface FirefoxProgress {
  isTopLevel: boolean;
}

declare const gBrowser: {
  tabs: FirefoxTab[];
  selectedTab: FirefoxTab;
  tabContainer: EventTarget;
  removeTab(tab: FirefoxTab, options: { skipPermitUnload: boolean }): void;
  addTabsProgressListener(listener: {
    onStateChange(
      browser: FirefoxBrowser,
      progress: FirefoxProgress,
      request: unknown,
      flags: number,
      status: number,
    ): void;
    onLocationChange(browser: FirefoxBrowser, progress: FirefoxProgress): void;
  }): void;
};

declare const Services: {
  io: { newURI(spec: string): FirefoxUri };
  scriptSecurityManager: { getSystemPrincipal(): unknown };
};

declare const ChromeUtils: {
  importESModule<Module>(url: string): Module;
  getXPCOMErrorName(status: number): string;
};

declare const Ci: {
  nsIWebProgressListener: Record<'STATE_START' | 'STATE_STOP' | 'STATE_IS_NETWORK', number>;
  nsITextInputProcessor: unknown;
  nsIX509CertDB: unknown;
};

declare const Cc: Record<
  '@mozilla.org/text-input-processor;1' | '@mozilla.org/security/x509certdb;1',
  { createInstance<T>(kind: unknown): T; getService<T>(kind: unknown): T }
>;
