import type { Sharp } from 'sharp';
import { type Size, STILL } from '../../plugin/picture/measures.js';
import type { Still } from '../../protocol/action.js';
import { RigyardError } from '../../protocol/errors.js';
import { type Box, rescale, stillSizeOf } from './geometry.js';
import type { Frame } from './mirror.js';

const QUALITIES = [80, 55, 30, 8, 1];
const MAX_STILL_BYTES = Math.floor(STILL.base64Chars / 4) * 3;
const MAX_ZOOM = 4;
/** The pointer, whose tip is its first pixel: # is black, and a dot white. */
const ARROW = [
  ...['#', '##', '#.#', '#..#', '#...#', '#....#', '#.....#', '#......#', '#.......#', '#........#'],
  ...['#.....#####', '#..#..#', '#.# #..#', '##  #..#', '#    #..#', '     #..#', '      ##'],
];

let loading: Promise<typeof import('sharp')['default']> | undefined;

/** It is slow to load, and only a desktop needs it. It is never given a guest's bytes to decode. */
export function loadEncoder(): NonNullable<typeof loading> {
  return (loading ??= import('sharp').then(({ default: sharp }) => {
    sharp.cache(false);
    return sharp;
  }));
}

async function imageOf(pixels: Buffer, { width, height }: Size): Promise<Sharp> {
  return (await loadEncoder())(pixels, { raw: { width, height, channels: 3 } });
}

async function encode(pixels: Buffer, size: Size, maxBytes: number): Promise<Buffer | undefined> {
  for (const quality of QUALITIES) {
    const jpeg = await (await imageOf(pixels, size)).jpeg({ quality, chromaSubsampling: '4:4:4' }).toBuffer();
    if (jpeg.length <= maxBytes) return jpeg;
  }
  return undefined;
}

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
      const [x, y] = [left + column, top + row];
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
  const jpeg = await encode(pixels, size, MAX_STILL_BYTES);
  if (!jpeg) throw new RigyardError('action_failed', 'The picture is too large at any quality.');
  return { mime: 'image/jpeg', base64: jpeg.toString('base64'), ...size };
}
