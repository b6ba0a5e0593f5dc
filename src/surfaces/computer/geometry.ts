import type { Box, Size } from '../shared/picture/measures.js';

/** The screen crosses the link in these, numbered row by row. Each is deflated, with pixels as blue, green, red and a spare byte. */
export const TILE: Size = { width: 256, height: 64 };
export const PIXEL_BYTES = 4;

export const tileColumns = ({ width }: Size): number => Math.ceil(width / TILE.width);
export const tileCount = (screen: Size): number => tileColumns(screen) * Math.ceil(screen.height / TILE.height);

export function tileAt(screen: Size, index: number): Box {
  const columns = tileColumns(screen);
  const x = (index % columns) * TILE.width;
  const y = Math.floor(index / columns) * TILE.height;
  return { x, y, width: Math.min(TILE.width, screen.width - x), height: Math.min(TILE.height, screen.height - y) };
}
