import { type Exposure, untilNextPicture } from '../shared/picture/film-pace.js';
import { MAX_RECORDED_BYTES } from '../shared/picture/measures.js';
import type { RecordContext, RecordingFeed } from '../../plugin/index.js';
import { pictureOf } from './jpeg.js';
import { type Frame, Mirror } from './mirror.js';

export function recordDesktop({ guest, recording, signal }: RecordContext): RecordingFeed {
  const mirror = Mirror.of(guest);
  let kept: Frame | undefined;
  let last: Exposure;

  async function expose(until: AbortSignal): Promise<Frame> {
    const at = performance.now();
    const frame = await mirror.take(until);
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
      await mirror.changeAfter(await expose(signal), signal);
      await untilNextPicture(last, mirror.use, signal);
    }
  }

  return { ended: follow(), catchUp: (until) => expose(until).then(() => {}) };
}
