import { z } from 'zod';
import { AbortScope, checked, type RecordContext, type RecordingFeed, unlessAborted } from '../../plugin/index.js';
import { MAX_RECORDED_BYTES } from '../shared/picture/measures.js';
import { PictureParts } from '../shared/picture/picture-parts.js';
import type { DriverRequest } from './wire.js';

const JPEG_START = 'ffd8ff';
const fromDriver = z.object({ type: z.enum(['picture', 'caught_up']) });

/** The driver decides when a picture is due. */
export function recordPictures({ guest, recording, signal }: RecordContext): RecordingFeed {
  const stream = guest.open('driver', { name: 'browser', request: { op: 'record' } satisfies DriverRequest }, signal);
  const waiting: (() => void)[] = [];

  async function follow(): Promise<void> {
    using items = stream;
    const picture = new PictureParts(2 * MAX_RECORDED_BYTES);
    for await (const item of items) {
      if (item.channel !== 'message') picture.add(item.bytes);
      else if (checked(fromDriver, item.value).type === 'caught_up') waiting.shift()?.();
      else {
        const jpeg = picture.takeWhole();
        if (jpeg.toString('hex', 0, 3) === JPEG_START) recording.picture(jpeg);
      }
    }
  }

  return {
    ended: follow(),
    async catchUp(until) {
      const answered = new Promise<void>((resolve) => waiting.push(resolve));
      await stream.sendMessage({ type: 'catch_up' });
      using scope = new AbortScope(until, stream.closed);
      await unlessAborted(answered, scope.signal);
    },
  };
}
