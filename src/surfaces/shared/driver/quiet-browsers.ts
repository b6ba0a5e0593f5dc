// What lets a browser run as a rig's root, and keeps it from connecting anywhere by itself.

/** No flag turns these requests off, so they go where nothing listens, inside the guest. */
const NOWHERE = 'http://127.0.0.3:9/';

/** With this library a browser draws its keys from the kernel, and so other ones in each copy of its machine. */
export const KERNEL_RANDOM_ENV = { LD_PRELOAD: '/.rigyard/rt/lib/browser-random.so' };

export const CHROMIUM_OFF_FEATURES = [
  // They call home.
  'AutofillServerCommunication',
  'OptimizationHints',
  'OptimizationGuideModelDownloading',
  'Translate',
  'MediaRouter',
  'DialMediaRouteProvider',
  'NetworkTimeServiceQuerying',
  'CertificateTransparencyComponentUpdater',
  'PreconnectToSearch',
  'AimEnabled',
  'AimServerEligibilityEnabled',
  'AimServerRequestOnStartupEnabled',
  // Every name has a made-up address here, which these take for a private one, or try HTTPS on.
  'LocalNetworkAccessChecks',
  'HttpsUpgrades',
  'HttpsFirstBalancedModeAutoEnable',
  // The browser's own pages, each of which would cost a process.
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  'WebUIOmniboxFullPopup',
  'InitialWebUI',
  'WebUIReloadButton',
  'PreloadTopChromeWebUI',
];

export const CHROMIUM_FLAGS = [
  // It runs as the guest's root.
  '--no-sandbox',
  '--disable-site-isolation-trials',
  '--disable-gpu',
  '--disable-dev-shm-usage',
  '--no-first-run',
  '--no-default-browser-check',
  '--disable-search-engine-choice-screen',
  '--disable-infobars',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-default-apps',
  '--disable-domain-reliability',
  '--disable-client-side-phishing-detection',
  '--disable-breakpad',
  '--no-pings',
  '--disable-component-extensions-with-background-pages',
  '--disable-field-trial-config',
  '--disable-quic',
  '--no-proxy-server',
  '--password-store=basic',
  '--disable-smooth-scrolling',
  ...['gaia-url', 'gcm-checkin-url', 'gcm-registration-url', 'gcm-mcs-endpoint', 'google-base-url'].map(
    (name) => `--${name}=${NOWHERE}`,
  ),
  // It fetches a dictionary from here even with spell checking off.
  '--host-resolver-rules=MAP redirector.gvt1.com ~NOTFOUND',
  `--component-updater=url-source=${NOWHERE}`,
];

export const CHROMIUM_POLICIES = {
  BrowserSignin: 0,
  SafeBrowsingProtectionLevel: 0,
  NetworkPredictionOptions: 2,
  DnsOverHttpsMode: 'off',
  DefaultSearchProviderEnabled: false,
  AlternateErrorPagesEnabled: false,
  PasswordManagerEnabled: false,
  PasswordLeakDetectionEnabled: false,
  AutofillAddressEnabled: false,
  AutofillCreditCardEnabled: false,
  SpellcheckEnabled: false,
};

export const FIREFOX_PREFERENCES: Record<string, string | number | boolean> = {
  // It calls home for none of these.
  'app.normandy.enabled': false,
  'browser.newtabpage.enabled': false,
  'browser.newtab.preload': false,
  'browser.aboutwelcome.enabled': false,
  'browser.startup.page': 0,
  'browser.region.update.enabled': false,
  'browser.safebrowsing.update.enabled': false,
  'browser.safebrowsing.provider.mozilla.updateURL': '',
  'browser.ipProtection.enabled': false,
  'extensions.blocklist.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'media.gmp-manager.url': 'data:,',
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'network.http.speculative-parallel-limit': 0,
  'network.http.http3.enable': false,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'security.OCSP.enabled': 0,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  // Every name has a made-up address here, which these take for a private one, or try HTTPS on.
  'network.lna.blocking': false,
  'dom.security.https_first': false,
  'browser.fixup.alternate.enabled': false,
  'browser.fixup.fallback-to-https': false,
  'network.dns.native_https_query': false,
};

export const FIREFOX_ENV = {
  // Without this, Firefox takes no other server for its remote settings.
  MOZ_REMOTE_SETTINGS_DEVTOOLS: '1',
  MOZ_CRASHREPORTER_DISABLE: '1',
  // The rig is the enclosure.
  ...Object.fromEntries(
    ['CONTENT', 'RDD', 'SOCKET_PROCESS', 'UTILITY'].map((kind) => [`MOZ_DISABLE_${kind}_SANDBOX`, '1']),
  ),
};
