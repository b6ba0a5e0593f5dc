import { z } from 'zod';
import { textField } from '../../../plugin/index.js';
import { MAX_VIEWPORT, MIN_VIEWPORT } from './measures.js';

export const TEXT_BYTES = 128 * 1024;
export const text = textField(TEXT_BYTES);
export const coordinate = z.array(z.number().min(0).max(100_000)).length(2, 'expected [x, y]');

export const viewportFields = {
  width: z.number().int().min(MIN_VIEWPORT.width).max(MAX_VIEWPORT.width),
  height: z.number().int().min(MIN_VIEWPORT.height).max(MAX_VIEWPORT.height),
};

const pixels = z.int().min(-100_000).max(100_000);
export const pair = z.tuple([pixels, pixels]);
/** Where the pointer pressed, or let go of what it dragged, in a viewport of that size. */
export const marks = z.object({ points: z.array(pair), viewport: pair });
