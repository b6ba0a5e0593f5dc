import { USUAL_VIEWPORT } from '../../wire.js';

/** No flag turns these requests off, so they go where nothing listens, inside the guest. */
const NOWHERE = 'http://127.0.0.3:9/';

const OFF_FEATURES = [
  // They call home.
  ...['AutofillServerCommunication', 'OptimizationHints', 'OptimizationGuideModelDownloading', 'Translate'],
  ...['MediaRouter', 'DialMediaRouteProvider', 'NetworkTimeServiceQuerying', 'CertificateTransparencyComponentUpdater'],
  ...['PreconnectToSearch', 'AimEnabled', 'AimServerEligibilityEnabled', 'AimServerRequestOnStartupEnabled'],
  // Every name has a made-up address here, which these take for a private one, or try HTTPS on.
  ...['LocalNetworkAccessChecks', 'HttpsUpgrades', 'HttpsFirstBalancedModeAutoEnable'],
  // A process that started before a template was saved would give every rig the same randomness.
  'SpareRendererForSitePerProcess',
  // All frames of a tab stay in one process: the rig is the enclosure, and a process is slow to start under emulation.
  ...['IsolateOrigins', 'site-per-process', 'IsolateSandboxedIframes', 'BackForwardCache', 'RenderDocument'],
  // The browser's own pages, which no one sees.
  ...[
    'WebUIOmniboxPopup',
    'WebUIOmniboxAimPopup',
    'WebUIOmniboxFullPopup',
    'InitialWebUI',
    'WebUIReloadButton',
    'PreloadTopChromeWebUI',
  ],
  'PaintHolding',
];

export const FLAGS = [
  ...['--headless', '--remote-debugging-pipe', '--user-data-dir=/root/profile', '--no-startup-window'],
  // It runs as the guest's root.
  ...['--no-sandbox', '--disable-site-isolation-trials', '--disable-gpu', '--disable-dev-shm-usage'],
  ...['--no-first-run', '--no-default-browser-check', '--disable-search-engine-choice-screen', '--disable-infobars'],
  ...['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-default-apps'],
  ...['--disable-domain-reliability', '--disable-client-side-phishing-detection', '--disable-breakpad', '--no-pings'],
  ...['--disable-extensions', '--disable-component-extensions-with-background-pages', '--disable-field-trial-config'],
  ...['--disable-quic', '--no-proxy-server', '--password-store=basic', '--disable-popup-blocking'],
  ...['--disable-hang-monitor', '--disable-prompt-on-repost', '--disable-smooth-scrolling', '--disable-auto-reload'],
  ...[
    '--disable-background-timer-throttling',
    '--disable-renderer-backgrounding',
    '--disable-backgrounding-occluded-windows',
  ],
  ...['--allow-pre-commit-input', '--force-color-profile=srgb', '--autoplay-policy=no-user-gesture-required'],
  ...['gaia-url', 'gcm-checkin-url', 'gcm-registration-url', 'gcm-mcs-endpoint', 'google-base-url'].map(
    (name) => `--${name}=${NOWHERE}`,
  ),
  // It fetches a dictionary from here even with spell checking off.
  '--host-resolver-rules=MAP redirector.gvt1.com ~NOTFOUND',
  `--component-updater=url-source=${NOWHERE}`,
  // A mouse, which a machine without a screen is not taken to have.
  '--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4',
  `--window-size=${USUAL_VIEWPORT.width},${USUAL_VIEWPORT.height}`,
  `--disable-features=${OFF_FEATURES.join(',')}`,
];

export const POLICIES = {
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
  // Its viewer is an extension, which is off.
  AlwaysOpenPdfExternally: true,
  AutomaticDownloadsAllowedForUrls: ['http://*', 'https://*'],
};
