import type { Still } from '../../plugin/index.js';
import type { Box, Size } from '../shared/picture/measures.js';
import { rescale, stillSizeOf } from '../shared/picture/scaling.js';
import { encode, encodeStill, imageOf } from '../shared/picture/stills.js';
import type { Frame } from './screen-copy.js';

const MAX_ZOOM = 4;
/** The pointer, whose tip is its first pixel: # is black, and a dot white. */
const ARROW = [
  '#',
  '##',
  '#.#',
  '#..#',
  '#...#',
  '#....#',
  '#.....#',
  '#......#',
  '#.......#',
  '#........#',
  '#.....#####',
  '#..#..#',
  '#.# #..#',
  '##  #..#',
  '#    #..#',
  '     #..#',
  '      ##',
];

const encoded = new WeakMap<Buffer, Promise<Buffer | undefined>>();

/** At full size. It is made once for all who watch. */
export async function pictureOf(frame: Frame, maxBytes = Number.POSITIVE_INFINITY): Promise<Buffer | undefined> {
  const { pixels } = frame;
  const making = encoded.get(pixels) ?? encode(pixels, frame, Number.POSITIVE_INFINITY);
  encoded.set(pixels, making);
  const jpeg = await making;
  return jpeg && jpeg.length <= maxBytes ? jpeg : encode(pixels, frame, maxBytes);
}

function drawPointer(pixels: Buffer, { width, height }: Size, [left, top]: [number, number]): void {
  for (const [row, line] of ARROW.entries()) {
    for (const [column, mark] of Array.from(line).entries()) {
      const x = left + column;
      const y = top + row;
      if (mark === ' ' || x < 0 || y < 0 || x >= width || y >= height) continue;
      pixels.fill(mark === '#' ? 0 : 255, (y * width + x) * 3, (y * width + x + 1) * 3);
    }
  }
}

/** The whole screen with its pointer, or a part of it enlarged. */
export async function stillOf(frame: Frame, part?: Box): Promise<Still> {
  const size = part ? stillSizeOf(part, MAX_ZOOM) : stillSizeOf(frame);
  const image = await imageOf(frame.pixels, frame);
  if (part) image.extract({ left: part.x, top: part.y, width: part.width, height: part.height });
  const pixels = await image.resize(size.width, size.height, { fit: 'fill' }).raw().toBuffer();
  if (!part) drawPointer(pixels, size, rescale(frame.pointer, frame, size));
  return encodeStill(pixels, size);
}
