import type { Surface } from '../plugin/surface.js';
import { browser } from '../surfaces/browser/browser.js';
import { computer } from '../surfaces/computer/computer.js';
import { terminal } from '../surfaces/terminal/terminal.js';

export const SURFACES: readonly Surface[] = [terminal, browser, computer];
