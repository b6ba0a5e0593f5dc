import type { BlobStore } from '../../events/store/store.js';
import type { Clock } from '../host/clock.js';
import type { Expiry } from '../host/expiry.js';
import type { Log } from '../host/log.js';
import { Recurring, sweepIntervalFor } from '../host/recurring.js';
import type { RecordingPolicy } from './recording-archive.js';

/** A sweep for size goes this far below the limit, so that the next stretch does not need another. */
const LOW_WATER = 0.9;

/**
 * Removes the blobs that are too old, then the oldest of the rest until they fit. It never touches an event.
 * Servers that sweep one store at once need no lock: each counts a blob as gone whoever removed it, so all stop at the same one.
 */
export class Retention {
  readonly sweeping: Recurring;
  private bytes = 0;

  constructor(
    private readonly blobs: BlobStore,
    private readonly policy: RecordingPolicy,
    private readonly services: { clock: Clock; log: Log; expiry: Expiry },
  ) {
    this.sweeping = new Recurring(services, 'Old recordings could not be removed', async () => {
      await this.removeSurplus();
      return sweepIntervalFor(policy.maxAgeMs);
    });
  }

  stored(bytes: number): void {
    this.bytes += bytes;
    const { activeCount, pendingCount } = this.sweeping.inTurn;
    if (this.bytes > this.policy.maxBytes && activeCount + pendingCount === 0) void this.sweeping.run();
  }

  private async removeSurplus(): Promise<void> {
    const { maxAgeMs, maxBytes } = this.policy;
    const { expiry } = this.services;
    const blobs = [];
    this.bytes = 0;
    for await (const blob of this.blobs.list()) {
      if (this.sweeping.isStopped) return;
      blobs.push(blob);
      this.bytes += blob.bytes;
    }
    const goal = this.bytes > maxBytes ? maxBytes * LOW_WATER : maxBytes;
    for (const { hash, bytes, storedAt } of blobs.sort(
      (a, b) => a.storedAt - b.storedAt || a.hash.localeCompare(b.hash),
    )) {
      if (this.sweeping.isStopped || (this.bytes <= goal && !expiry.hasExpired(storedAt, storedAt + maxAgeMs))) return;
      await this.blobs.remove(hash, storedAt);
      this.bytes -= bytes;
    }
  }
}
