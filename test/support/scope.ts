import { builtInSurfaces } from '../../src/plugin-host/loading/built-ins.js';
import { readSettings } from '../../src/home/settings/settings.js';
import { Tables } from '../../src/home/settings/settings-tables.js';

export const SURFACES = await builtInSurfaces();

export const parseSettings = (text) => readSettings(new Tables(text), { surfaces: SURFACES });

/** Adds what takes too long for every run. */
export const EVERYTHING = process.env.RIGYARD_TEST_EVERYTHING === '1';

/** One image serves every surface, unless each surface's own is to be tested. */
export const IMAGES = `\n[images]\ncombined = ${!EVERYTHING}\n`;

export const usualSettings = (text = '') => parseSettings(text + IMAGES);
