import { type Capture, untilNextPicture } from '../shared/picture/capture-pace.js';
import { MAX_RECORDED_BYTES } from '../shared/picture/measures.js';
import type { RecordContext, RecordingFeed } from '../../plugin/index.js';
import { pictureOf } from './jpeg.js';
import { type Frame, ScreenCopy } from './screen-copy.js';

export function recordDesktop({ guest, recording, signal }: RecordContext): RecordingFeed {
  const screenCopy = ScreenCopy.of(guest);
  let kept: Frame | undefined;
  let last: Capture;

  async function capture(until: AbortSignal): Promise<Frame> {
    const at = performance.now();
    const frame = await screenCopy.take(until);
    const jpeg = frame.pixels === kept?.pixels ? undefined : await pictureOf(frame, MAX_RECORDED_BYTES);
    // A catch-up may have overtaken it.
    if (jpeg && frame.pixels !== kept?.pixels && frame.version >= (kept?.version ?? 0) && !signal.aborted) {
      kept = frame;
      recording.picture(jpeg);
    }
    last = { at, tookMs: performance.now() - at, bytes: jpeg?.length ?? 0, metStep: false };
    return frame;
  }

  async function follow(): Promise<never> {
    for (;;) {
      await screenCopy.changeAfter(await capture(signal), signal);
      await untilNextPicture(last, screenCopy.use, signal);
    }
  }

  return { ended: follow(), catchUp: (until) => capture(until).then(() => {}) };
}
