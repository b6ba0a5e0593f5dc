import { randomBytes } from 'node:crypto';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { crc32, deflate } from 'node:zlib';
import { writeRange } from '../../host/file-ranges.js';
import { PACK_PREFIX, type Pack, PAGE_BYTES } from './page-map.js';

/** A pack that deflates to more than this share of its size is not worth inflating at each read. */
const WORTHWHILE_SHARE = 0.8;

const lengthOf = (parts: Buffer[]): number => parts.reduce((sum, { length }) => sum + length, 0);

export interface WrittenPack {
  pack: Pack;
  bytes: number;
  crc: number;
}

async function deflateEach(frames: Buffer[], signal: AbortSignal): Promise<Buffer[] | undefined> {
  const deflated: Buffer[] = [];
  for (const frame of frames) {
    signal.throwIfAborted();
    deflated.push(await promisify(deflate)(frame, { level: 1, chunkSize: frame.length }));
  }
  return lengthOf(deflated) < WORTHWHILE_SHARE * lengthOf(frames) ? deflated : undefined;
}

/** Writes frames of pages as a new pack. Only the last frame may be short. */
export async function writePack(
  folder: string,
  frames: Buffer[],
  { deflates, signal }: { deflates: boolean; signal: AbortSignal },
): Promise<WrittenPack> {
  const name = PACK_PREFIX + randomBytes(8).toString('hex');
  const deflated = deflates ? await deflateEach(frames, signal) : undefined;
  await using file = await open(join(folder, name), 'wx');
  const ends: number[] = [];
  let bytes = 0;
  let crc = 0;
  for (const part of deflated ?? frames) {
    signal.throwIfAborted();
    const writing = writeRange(file, part, bytes);
    crc = crc32(part, crc);
    await writing;
    ends.push((bytes += part.length));
  }
  return { pack: { name, pages: lengthOf(frames) / PAGE_BYTES, frame_ends: deflated && ends }, bytes, crc };
}
