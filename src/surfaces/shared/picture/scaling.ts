import { type Size, STILL } from './measures.js';

export type Pair = [number, number];

/** The largest size of that shape that fits a still, and is at most `most` times as large. */
export function stillSizeOf({ width, height }: Size, most = 1): Size {
  const scale = Math.min(most, STILL.width / width, STILL.height / height);
  return { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) };
}

/** The pixel under that pixel's centre. From a still to the screen and back, it gives the pixel that it started with. */
export function rescale([x = 0, y = 0]: readonly number[], from: Size, to: Size): Pair {
  const along = (at: number, side: keyof Size): number => Math.floor(((Math.floor(at) + 0.5) * to[side]) / from[side]);
  return [along(x, 'width'), along(y, 'height')];
}
