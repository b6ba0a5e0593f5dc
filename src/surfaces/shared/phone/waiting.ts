import { formatDuration } from '../../../plugin/index.js';
import { poll } from '../poll.js';

const POLL_MS = 250;

/** `what` starts the sentence of the error, as in "The emulator did not boot". */
export async function waitUntil(
  isSo: () => Promise<boolean>,
  what: string,
  limitMs: number,
  signal: AbortSignal,
): Promise<void> {
  if (!(await poll(isSo, limitMs, POLL_MS, signal))) throw new Error(`${what} within ${formatDuration(limitMs)}.`);
}
