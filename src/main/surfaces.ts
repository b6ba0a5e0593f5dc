import type { Surface } from '../plugin/surface.js';
import { terminal } from '../surfaces/terminal/terminal.js';

export const SURFACES: readonly Surface[] = [terminal];
