import { setTimeout } from 'node:timers/promises';

/** Asks until the answer is truthy. The limit on each check ends a wait that never does. */
export async function until<T>(answer: () => T | Promise<T>) {
  for (;;) {
    const found = await answer();
    if (found) return found;
    // A question to an emulated host takes time from what is waited for.
    await setTimeout(2000, undefined, { ref: false });
  }
}
