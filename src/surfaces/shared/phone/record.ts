import { type Capture, untilNextPicture } from '../picture/capture-pace.js';
import { MAX_RECORDED_BYTES } from '../picture/measures.js';
import type { RecordContext, RecordingFeed } from '../../../plugin/index.js';
import type { Frame } from './frame.js';
import { Phone } from './phone.js';

const FRESH_MS = 250;
const LONGEST_SIDE = 1280;

export function recordPhone({ guest, recording, signal }: RecordContext): RecordingFeed {
  const phone = Phone.of(guest);
  let kept: Frame | undefined;

  async function capture(until: AbortSignal, ageMs: number): Promise<Capture> {
    const at = performance.now();
    const frame = await phone.frame(until, ageMs);
    const scale = Math.min(1, LONGEST_SIDE / Math.max(frame.width, frame.height));
    const size = { width: Math.ceil(frame.width * scale), height: Math.ceil(frame.height * scale) };
    const jpeg = frame === kept ? undefined : await frame.scaled(size, MAX_RECORDED_BYTES);
    // A catch-up may have overtaken it.
    if (jpeg && frame !== kept && (frame === phone.last || kept !== phone.last) && !signal.aborted) {
      kept = frame;
      recording.picture(jpeg);
    }
    return { at, tookMs: performance.now() - at, bytes: jpeg?.length ?? 0, metStep: false };
  }

  async function follow(): Promise<never> {
    for (;;) await untilNextPicture(await capture(signal, FRESH_MS), phone.use, signal);
  }

  return { ended: follow(), catchUp: (until) => capture(until, 0).then(() => {}) };
}
