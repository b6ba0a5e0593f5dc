import { z } from 'zod';
import { clipReply } from '../shared/picture/clip-results.js';
import { marks, pair } from '../shared/picture/fields.js';
import { MAX_VIEWPORT } from '../shared/picture/measures.js';
import { FAULTS, type FaultCode } from './faults.js';
import { PIXEL_BYTES, TILE, tileCount } from './geometry.js';
import { MAX_TITLE_CHARS, MAX_WINDOWS } from './limits.js';

/** Deflating noise adds a little. */
const MAX_PACKED_BYTES = TILE.width * TILE.height * PIXEL_BYTES + 1024;

const count = z.int().min(0);
const size = { width: z.int().min(1).max(MAX_VIEWPORT.width), height: z.int().min(1).max(MAX_VIEWPORT.height) };
const title = z.string().max(MAX_TITLE_CHARS);

/** Its place is in a screenshot's pixels. */
const windowInfo = z.object({
  window: count,
  app: title,
  title,
  x: z.int(),
  y: z.int(),
  width: count,
  height: count,
  active: z.boolean(),
  minimized: z.boolean(),
});
export type WindowInfo = z.infer<typeof windowInfo>;

/** What a step gives of its own. */
const outcome = z
  .object({
    ...clipReply.shape,
    marks: marks.refine(({ points }) => points.length <= 2),
    coordinate: pair,
    /** In the screen's pixels, as long as it has that layout. */
    part: z.object({ x: count, y: count, ...size, layout: count }),
    windows: z.array(windowInfo).max(MAX_WINDOWS),
    pasted: z.enum(['text', 'image', 'files']),
    restless: z.boolean(),
  })
  .partial();
export type Outcome = z.infer<typeof outcome>;

export const stepReply = z.object({
  fault: z.object({ code: z.enum(Object.keys(FAULTS) as [FaultCode]), detail: z.string().max(4000) }).optional(),
  outcome: outcome.default({}),
});

/** The tiles' bytes follow it. `layout` counts the screen's changes of size. */
export const tilesHead = z
  .object({
    ...size,
    version: count,
    layout: count,
    pointer: pair,
    tiles: z.array(z.object({ index: count, bytes: count.max(MAX_PACKED_BYTES) })),
  })
  .refine((head) => head.tiles.length <= tileCount(head) && head.tiles.every(({ index }) => index < tileCount(head)));

export const viewState = z.object({
  type: z.literal('state'),
  ...size,
  /** The title of the window that has the keyboard, and whether that is a terminal's. */
  title,
  terminal: z.boolean(),
  /** How often this viewer has dragged something out of the picture. */
  dragged_out: count,
});
