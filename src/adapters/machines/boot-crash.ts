import { BootFailure } from '../../actors/host/machine.js';

/** On a busy host an emulated machine now and then ends while it boots, and starts the next time. */
export const BOOT_ATTEMPTS = 3;

/** A server that is stopping may have ended it on purpose, which leaves no such words. */
export function isBootCrash(error: unknown): boolean {
  // Every boot of a board without PCI says "PCI: Fatal".
  return error instanceof BootFailure && /panic|assert|(?<!PCI: )fatal/i.test(error.consoleTail);
}
