import { setTimeout as sleep } from 'node:timers/promises';
import { chordsOf } from './keysyms.js';
import type { Steps } from './steps.js';

export const typing: Steps<'key' | 'hold_key' | 'type'> = {
  key: ({ text, repeat = 1 }, { desktop, withHands }) =>
    withHands(async () => {
      const chords = chordsOf(text);
      for (let left = repeat; left > 0; left--) for (const chord of chords) await desktop.hands.holding(chord);
    }),

  hold_key: ({ text, duration }, { desktop: { hands }, signal, withHands }) =>
    withHands(async () => {
      const keys = chordsOf(text).flat();
      hands.setRepeating(true);
      await hands
        .holding(keys, () => sleep(duration * 1000, undefined, { signal }))
        .finally(() => hands.setRepeating(false));
    }),

  type: ({ text }, { desktop, signal, withHands }) =>
    withHands(() =>
      desktop.hands.type(text, async () => {
        await desktop.windows.caughtUp();
        signal.throwIfAborted();
      }),
    ),
};
