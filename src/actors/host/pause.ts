import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import type { Clock } from './clock.js';

/** Resolves after that long, or rejects with the signal's reason. */
export async function pause(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  using scope = new AbortScope(signal);
  await unlessAborted(new Promise<void>((resolve) => scope.defer(clock.after(ms, resolve))), scope.signal);
}
