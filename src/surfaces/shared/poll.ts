import { setTimeout as sleep } from 'node:timers/promises';

/** Asks every `everyMs` until `holds` says yes. False if `withinMs` ran out first. */
export async function poll(
  holds: () => boolean | Promise<boolean>,
  withinMs: number,
  everyMs: number,
  signal?: AbortSignal,
): Promise<boolean> {
  for (const end = performance.now() + withinMs; !(await holds()); await sleep(everyMs, undefined, { signal }))
    if (performance.now() >= end) return false;
  return true;
}
