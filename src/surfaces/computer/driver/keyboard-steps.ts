import { setTimeout as sleep } from 'node:timers/promises';
import { chordsOf, RETURN } from './keysyms.js';
import type { Step, Steps } from './steps.js';

/** A file dialog enables its button a moment after a name has been typed, and ignores Return until then. */
async function beforeReturn({ desktop, signal }: Step): Promise<void> {
  if (await desktop.windows.isInDialog()) await desktop.settle(signal);
}

export const keyboardSteps: Steps<'key' | 'hold_key' | 'type'> = {
  key: ({ text, repeat = 1 }, step) =>
    step.withInput(async () => {
      const chords = chordsOf(text);
      if (chords[0]?.[0] === RETURN) await beforeReturn(step);
      for (let left = repeat; left > 0; left--) for (const chord of chords) await step.desktop.devices.holding(chord);
    }),

  hold_key: ({ text, duration }, { desktop: { devices }, signal, withInput }) =>
    withInput(async () => {
      const keys = chordsOf(text).flat();
      devices.setRepeating(true);
      await devices
        .holding(keys, () => sleep(duration * 1000, undefined, { signal }))
        .finally(() => devices.setRepeating(false));
    }),

  type: ({ text }, step) =>
    step.withInput(async () => {
      const { devices, windows } = step.desktop;
      const words = text.replace(/\r?\n$/, '');
      await devices.type(words, async () => {
        await windows.caughtUp();
        step.signal.throwIfAborted();
      });
      if (words === text) return;
      await beforeReturn(step);
      await devices.holding([RETURN]);
    }),
};
