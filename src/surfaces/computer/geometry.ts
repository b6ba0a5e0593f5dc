import { type Size, STILL } from '../../plugin/picture/measures.js';

export type Pair = [number, number];
export interface Box extends Size {
  x: number;
  y: number;
}

/** The screen crosses the link in these, numbered row by row. Each is deflated, with pixels as blue, green, red and a spare byte. */
export const TILE: Size = { width: 256, height: 64 };
export const PIXEL_BYTES = 4;

export const tileColumns = ({ width }: Size): number => Math.ceil(width / TILE.width);
export const tileCount = (screen: Size): number => tileColumns(screen) * Math.ceil(screen.height / TILE.height);

export function tileAt(screen: Size, index: number): Box {
  const columns = tileColumns(screen);
  const [x, y] = [(index % columns) * TILE.width, Math.floor(index / columns) * TILE.height];
  return { x, y, width: Math.min(TILE.width, screen.width - x), height: Math.min(TILE.height, screen.height - y) };
}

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
