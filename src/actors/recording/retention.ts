import type { BlobStore } from '../../events/store/store.js';
import type { Clock } from '../host/clock.js';
import type { Expiry } from '../host/expiry.js';
import type { Log } from '../host/log.js';
import type { RecordingPolicy } from './recording-archive.js';

const LONGEST_WAIT_MS = 3_600_000;
/** A sweep for size goes this far below the limit, so that the next stretch does not need another. */
const LOW_WATER = 0.9;

/**
 * Removes the blobs that are too old, then the oldest of the rest until they fit. It never touches an event.
 * Servers that sweep one store at once need no lock: each counts a blob as gone whoever removed it, so all stop at the same one.
 */
export class Retention {
  private readonly blobs: BlobStore;
  private readonly policy: RecordingPolicy;
  private readonly services: { clock: Clock; log: Log; expiry: Expiry };
  private bytes = 0;
  private sweeping: Promise<void> | undefined;
  private cancelNext: (() => void) | undefined;
  private stopped = false;

  constructor(blobs: BlobStore, policy: RecordingPolicy, services: Retention['services']) {
    this.blobs = blobs;
    this.policy = policy;
    this.services = services;
  }

  stored(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > this.policy.maxBytes) this.sweep();
  }

  sweep(): void {
    const { clock, log } = this.services;
    if (this.sweeping || this.stopped) return;
    this.cancelNext?.();
    this.sweeping = this.removeSurplus()
      .catch((err: unknown) => log.error({ err }, 'Old recordings could not be removed'))
      .then(() => {
        this.sweeping = undefined;
        const wait = Math.min(LONGEST_WAIT_MS, Math.max(1000, this.policy.maxAgeMs / 10));
        if (!this.stopped) this.cancelNext = clock.after(wait, () => this.sweep());
      });
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.cancelNext?.();
    await this.sweeping;
  }

  private async removeSurplus(): Promise<void> {
    const { maxAgeMs, maxBytes } = this.policy;
    const { expiry } = this.services;
    const blobs = [];
    this.bytes = 0;
    for await (const blob of this.blobs.list()) {
      if (this.stopped) return;
      blobs.push(blob);
      this.bytes += blob.bytes;
    }
    const goal = this.bytes > maxBytes ? maxBytes * LOW_WATER : maxBytes;
    for (const { hash, bytes, storedAt } of blobs.sort(
      (a, b) => a.storedAt - b.storedAt || a.hash.localeCompare(b.hash),
    )) {
      if (this.stopped || (this.bytes <= goal && !expiry.hasExpired(storedAt, storedAt + maxAgeMs))) return;
      await this.blobs.remove(hash, storedAt);
      this.bytes -= bytes;
    }
  }
}
