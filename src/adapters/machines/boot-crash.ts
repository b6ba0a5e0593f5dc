import * as Effect from 'effect/Effect';
import * as Schedule from 'effect/Schedule';
import { BootFailure } from '../../actors/host/machine.js';
import type { Task } from './task.js';

const BOOT_ATTEMPTS = 3;

/**
 * On a busy host an emulated machine sometimes crashes while it boots, and starts the next time. Only its console tells a
 * crash from a machine that a stopping server ended on purpose.
 */
export function isBootCrash(error: unknown): boolean {
  // Every boot of a board without PCI says "PCI: Fatal".
  return error instanceof BootFailure && /panic|assert|(?<!PCI: )fatal/i.test(error.consoleTail);
}

/** Boots again, a few times, while `mayHelp` says so of the last error. */
export function retryBoot<Result>(boot: Task<Result>, mayHelp: (error: unknown) => Promise<boolean>): Task<Result> {
  const attempts = Schedule.recurs(BOOT_ATTEMPTS - 1);
  return Effect.retry(
    boot,
    Schedule.whileInputEffect(attempts, (error) => Effect.promise(() => mayHelp(error))),
  );
}
