import { CHROMIUM_FLAGS, CHROMIUM_OFF_FEATURES, CHROMIUM_POLICIES } from '../../../shared/driver/quiet-browsers.js';
import { USUAL_VIEWPORT } from '../../../shared/picture/measures.js';

const OFF_FEATURES = [
  ...CHROMIUM_OFF_FEATURES,
  // A process that started before a template was saved would give every rig the same randomness.
  'SpareRendererForSitePerProcess',
  // All frames of a tab stay in one process: the rig is the enclosure, and a process is slow to start under emulation.
  'IsolateOrigins',
  'site-per-process',
  'IsolateSandboxedIframes',
  'BackForwardCache',
  'RenderDocument',
  'PaintHolding',
];

export const PROFILE = '/root/profile';

export const FLAGS = [
  '--headless',
  '--remote-debugging-pipe',
  `--user-data-dir=${PROFILE}`,
  '--no-startup-window',
  ...CHROMIUM_FLAGS,
  '--disable-extensions',
  '--disable-popup-blocking',
  '--disable-hang-monitor',
  '--disable-prompt-on-repost',
  '--disable-auto-reload',
  '--disable-background-timer-throttling',
  '--disable-renderer-backgrounding',
  '--disable-backgrounding-occluded-windows',
  '--allow-pre-commit-input',
  '--force-color-profile=srgb',
  '--autoplay-policy=no-user-gesture-required',
  // A mouse, which a machine without a screen is not taken to have.
  '--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4',
  `--window-size=${USUAL_VIEWPORT.width},${USUAL_VIEWPORT.height}`,
  `--disable-features=${OFF_FEATURES.join(',')}`,
];

export const POLICIES = {
  ...CHROMIUM_POLICIES,
  // Its viewer is an extension, which is off.
  AlwaysOpenPdfExternally: true,
  AutomaticDownloadsAllowedForUrls: ['http://*', 'https://*'],
};
