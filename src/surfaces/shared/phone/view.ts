import { setTimeout as sleep } from 'node:timers/promises';
import { RigyardError } from '../../../plugin/index.js';
import type { Size } from '../picture/measures.js';
import { pictureView, viewMessageOf } from '../picture/picture-view.js';
import { TouchInput } from './touch-input.js';
import type { Frame } from './frame.js';
import { sameSize } from './handset.js';
import { Phone } from './phone.js';

/** Neither platform says when it has drawn, so the screen is looked at: often while it changes, less so at rest. */
const LIVELY_MS = 100;
const RESTING_MS = 1000;
const REST_AFTER_MS = 3000;
const MAX_FAILURES = 20;

export interface PhoneState extends Size {
  type: 'state';
}

/** The picture keeps the device's size, so a viewer's `resize` does nothing. */
export const phoneView = pictureView(async (_params, { guest, signal }) => {
  const phone = Phone.of(guest);
  const touchInput = new TouchInput(phone, signal);
  let shown: Frame | undefined;

  async function* output(): AsyncGenerator<Buffer | PhoneState> {
    for (let failures = 0, changedAt = 0, lookedAt = 0; ; await sleep(LIVELY_MS, undefined, { signal })) {
      const now = performance.now();
      if (now - Math.max(changedAt, phone.use.at) > REST_AFTER_MS && now - lookedAt < RESTING_MS) continue;
      lookedAt = now;
      try {
        const frame = await phone.frame(signal, LIVELY_MS);
        const jpeg = frame === shown ? undefined : await frame.jpeg();
        failures = 0;
        if (!jpeg) continue;
        if (!shown || !sameSize(shown, frame)) yield { type: 'state', width: frame.width, height: frame.height };
        shown = frame;
        changedAt = performance.now();
        yield jpeg;
      } catch (error) {
        // A phone gives no picture while it turns, or while an app forbids one.
        if (signal.aborted || ++failures > MAX_FAILURES) throw error;
      }
    }
  }

  return {
    output: output(),
    async input(message) {
      const input = viewMessageOf(message);
      const screen = shown ?? (await phone.frame(signal, RESTING_MS));
      if (input.type === 'pointer_up' && !sameSize(screen, phone.last ?? screen))
        throw new RigyardError('action_failed', 'The screen has turned, so this touch was dropped.');
      await touchInput.take(input, screen);
    },
  };
});
