import type { Clock } from '../../actors/ports.js';

/** Timers stand still while the host sleeps, so a long wait looks at the wall clock this often. */
const LONGEST_TIMER_MS = 5000;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(instant, callback) {
    let timer: NodeJS.Timeout;
    const wait = (): void => {
      const delay = Math.min(LONGEST_TIMER_MS, Math.max(0, instant - Date.now()));
      timer = setTimeout(() => (Date.now() >= instant ? callback() : wait()), delay).unref();
    };
    wait();
    return () => clearTimeout(timer);
  },
  after(ms, callback) {
    const timer = setTimeout(callback, ms).unref();
    return () => clearTimeout(timer);
  },
};
