import { statfsSync } from 'node:fs';
import { Outage } from '../../events/store/store.js';
import { describeDiskTrouble } from '../../protocol/disk-trouble.js';

/** With less than this, no machine is started or resumed. It is more than the store's reserve can give back. */
export const LEAST_FREE_BYTES = 32 * 1024 ** 2;

/** What this user can still write there. Infinite if the file system does not say. */
export function freeBytes(path: string): number {
  try {
    const { blocks, bfree, bavail, bsize } = statfsSync(path);
    return blocks === 0 ? Number.POSITIVE_INFINITY : (process.getuid?.() === 0 ? bfree : bavail) * bsize;
  } catch {
    return Number.POSITIVE_INFINITY; // Whoever writes there hears what is wrong.
  }
}

export const isNearlyFull = (path: string): boolean => freeBytes(path) < LEAST_FREE_BYTES;

export function requireRoom(path: string): void {
  if (isNearlyFull(path)) throw new Outage(describeDiskTrouble('full', path));
}
