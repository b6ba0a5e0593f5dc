import { EventEmitter } from 'node:events';
import { uptime } from 'node:os';
import { type Clock, JUMP_MS, type Jumps } from '../../actors/host/clock.js';

/** Timers stand still while the host sleeps, so a long wait looks at the wall clock this often. */
const LONGEST_TIMER_MS = 5000;
const LOOK_EVERY_MS = 1000;

const uptimeMs = (): number => Math.round(uptime() * 1000);
const news = new EventEmitter();
let last: { at: number; uptimeMs: number } | undefined;
let jumps: Jumps = { setMs: 0, sleptMs: 0 };

/** From the first look on, there is one every second. So a longer gap in uptime is time in which this process stood still. */
function look(): Jumps {
  if (!last) setInterval(look, LOOK_EVERY_MS).unref();
  const now = { at: Date.now(), uptimeMs: uptimeMs() };
  const before = last ?? now;
  last = now;
  const passedMs = now.uptimeMs - before.uptimeMs;
  const setMs = now.at - before.at - passedMs;
  const wasSet = Math.abs(setMs) >= JUMP_MS;
  const slept = passedMs >= LOOK_EVERY_MS + JUMP_MS;
  if (wasSet || slept) {
    jumps = { setMs: jumps.setMs + (wasSet ? setMs : 0), sleptMs: jumps.sleptMs + (slept ? passedMs : 0) };
    queueMicrotask(() => news.emit('jump'));
  }
  return jumps;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  uptime: uptimeMs,
  jumps: look,
  onJump(listener) {
    look();
    news.on('jump', listener);
    return () => void news.off('jump', listener);
  },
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
