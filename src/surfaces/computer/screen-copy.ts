import { promisify } from 'node:util';
import { inflateRaw } from 'node:zlib';
import pLimit from 'p-limit';
import { z } from 'zod';
import { bytesOf } from '../../plugin/guest-side.js';
import { checked, type Guest, RigyardError, unlessAborted } from '../../plugin/index.js';
import type { Box, Size } from '../shared/picture/measures.js';
import { PictureParts } from '../shared/picture/picture-parts.js';
import type { Pair } from '../shared/picture/scaling.js';
import { PIXEL_BYTES, tileAt } from './geometry.js';
import { tilesHead } from './replies.js';
import type { DriverRequest, TilesHead } from './wire.js';

const RGB_BYTES = 3;
/** For the parts in which the tiles arrive. */
const SLACK_BYTES = 256 * 1024;
const inflate = promisify(inflateRaw);

/** The screen at one moment. Frames that show the same share their `pixels`, which never change. */
export interface Frame extends Size {
  pixels: Buffer;
  version: number;
  layout: number;
  pointer: Pair;
}

async function paint(pixels: Buffer, screen: Size, { x, y, width, height }: Box, packed: Buffer): Promise<void> {
  const bytes = width * height * PIXEL_BYTES;
  const options = { maxOutputLength: bytes, chunkSize: bytes + 64 };
  const tile = await inflate(packed, options).catch(() => undefined);
  if (tile?.length !== bytes) throw new RigyardError('action_failed', 'The guest sent a malformed picture.');
  for (let row = 0, from = 0; row < height; row++) {
    let to = ((y + row) * screen.width + x) * RGB_BYTES;
    for (const end = from + width * PIXEL_BYTES; from < end; from += PIXEL_BYTES) {
      pixels[to++] = tile[from + 2] ?? 0;
      pixels[to++] = tile[from + 1] ?? 0;
      pixels[to++] = tile[from] ?? 0;
    }
  }
}

async function pixelsAfter(last: Frame | undefined, head: TilesHead, body: Buffer): Promise<Buffer> {
  const kept = last?.width === head.width && last.height === head.height ? last.pixels : undefined;
  if (kept && head.tiles.length === 0) return kept;
  const pixels = kept ? Buffer.from(kept) : Buffer.alloc(head.width * head.height * RGB_BYTES);
  let at = 0;
  for (const { index, bytes } of head.tiles)
    await paint(pixels, head, tileAt(head, index), body.subarray(at, (at += bytes)));
  return pixels;
}

const copies = new WeakMap<Guest, ScreenCopy>();

/** The server's copy of a guest's screen, which stills, viewers and the recording share. Only what has changed crosses the link. */
export class ScreenCopy {
  /** When anyone last gave input, and when an action last ended, by `performance.now()`. */
  readonly use = { at: performance.now(), stepAt: Number.NEGATIVE_INFINITY };
  private readonly inTurn = pLimit(1);
  private last: Frame | undefined;

  private constructor(private readonly guest: Guest) {}

  static of(guest: Guest): ScreenCopy {
    const screenCopy = copies.get(guest) ?? new ScreenCopy(guest);
    copies.set(guest, screenCopy);
    return screenCopy;
  }

  /** The screen as it is now. With a reader, the driver takes that reader's coordinates to be in this frame. */
  take(signal: AbortSignal, reader?: string): Promise<Frame> {
    return unlessAborted(
      this.inTurn(async () => {
        using stream = this.open({ op: 'tiles', since: this.last?.version ?? 0, reader }, signal);
        const head = checked(tilesHead, await stream.readMessage());
        const body = new PictureParts(head.tiles.reduce((sum, { bytes }) => sum + bytes, SLACK_BYTES));
        for await (const bytes of bytesOf(stream)) body.add(bytes);
        const { tiles: _tiles, ...facts } = head;
        return (this.last = { ...facts, pixels: await pixelsAfter(this.last, head, body.takeWhole()) });
      }),
      signal,
    );
  }

  /** Resolves once the screen may differ from that frame. Until then, neither end does any work. */
  async changeAfter({ version }: Frame, signal: AbortSignal): Promise<void> {
    using stream = this.open({ op: 'change', since: version }, signal);
    checked(z.object({}), await stream.readMessage());
  }

  private open(request: DriverRequest, signal: AbortSignal): ReturnType<Guest['open']> {
    return this.guest.open('driver', { name: 'computer', request }, signal);
  }
}
