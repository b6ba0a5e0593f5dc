import { setTimeout as sleep } from 'node:timers/promises';

/** A page in use is captured twice a second. One that changes by itself is captured ever more rarely, down to `MOST_GAP_MS`. */
const LEAST_GAP_MS = 500;
const MOST_GAP_MS = 10_000;
const IDLE_SHARE = 1 / 3;
const BYTES_PER_MS = 256;
/** The share of the machine's time that captures may take: at most, and while steps follow each other closely. */
const TIME_SHARE = 1 / 5;
const BUSY_TIME_SHARE = 1 / 30;
/** A picture that took longer has waited for its page, and not worked. */
const MOST_WORK_MS = 500;
/** A capture waits this long after a step, in case another follows. It waits longer once a capture has overlapped a step. */
const LULL_MS = 150;
const WARY_LULL_MS = 1000;

/** The last picture that was taken. Times are in milliseconds, on one clock. */
export interface Capture {
  at: number;
  tookMs: number;
  bytes: number;
  metStep: boolean;
}

/** When the recording's next picture may be taken, if no step runs then. */
export function nextPictureAt(last: Capture, use: { at: number; stepAt: number }, pace: number): number {
  const workMs = Math.min(last.tookMs, MOST_WORK_MS * pace);
  const idleGap = Math.min(MOST_GAP_MS, (last.at - use.at) * IDLE_SHARE);
  const gap = Math.max(LEAST_GAP_MS, idleGap, last.bytes / BYTES_PER_MS, workMs / TIME_SHARE);
  const lull = use.stepAt + (last.metStep ? WARY_LULL_MS : LULL_MS) * pace;
  return Math.max(last.at + gap, Math.min(lull, last.at + workMs / BUSY_TIME_SHARE));
}

/** Input brings the next picture forward, so a long wait looks again this often. */
const RECHECK_MS = 250;

/** For a recording that the server makes. Its times are on the clock of `performance`. */
export async function untilNextPicture(
  last: Capture,
  use: { at: number; stepAt: number },
  signal: AbortSignal,
): Promise<void> {
  for (let waitMs: number; (waitMs = nextPictureAt(last, use, 1) - performance.now()) > 0; )
    await sleep(Math.min(waitMs, RECHECK_MS), undefined, { signal });
}
