import type { Surface } from '../plugin/surface.js';
import { android } from '../surfaces/android/android.js';
import { browser } from '../surfaces/browser/browser.js';
import { computer } from '../surfaces/computer/computer.js';
import { ios } from '../surfaces/ios/ios.js';
import { terminal } from '../surfaces/terminal/terminal.js';

export const SURFACES: readonly Surface[] = [terminal, browser, computer, android, ios];
