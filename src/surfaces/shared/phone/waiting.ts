import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../../plugin/index.js';

const POLL_MS = 250;

/** `what` starts the sentence of the error, as in "The emulator did not boot". */
export async function waitUntil(
  isSo: () => Promise<boolean>,
  what: string,
  limitMs: number,
  signal: AbortSignal,
): Promise<void> {
  for (const end = performance.now() + limitMs; !(await isSo()); await sleep(POLL_MS, undefined, { signal }))
    if (performance.now() > end) throw new Error(`${what} within ${formatDuration(limitMs)}.`);
}
