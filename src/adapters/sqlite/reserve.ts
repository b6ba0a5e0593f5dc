import { randomBytes } from 'node:crypto';
import { statSync, truncateSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { freeBytes, LEAST_FREE_BYTES } from '../host/free-space.js';

const MB = 1024 ** 2;
const WHOLE_BYTES = 16 * MB;
const URGENT_BYTES = 4 * MB;
const SLICE_BYTES = MB / 4;

export const RESERVE_ENDING = '-reserve';

/**
 * A file beside the store that holds space for it. When one rig has filled the disk, the others go on from this. The last
 * of it is for what is urgent: a rig frees its space only once its close is in the log.
 */
export class Reserve {
  private readonly path: string;
  private isWhole = false;
  private filling = false;

  constructor(store: string) {
    this.path = store + RESERVE_ENDING;
  }

  /** Gives a slice back to the disk, if there is one for that purpose. */
  draw(urgent: boolean): boolean {
    try {
      const left = this.bytes() - SLICE_BYTES;
      if (left < (urgent ? 0 : URGENT_BYTES)) return false;
      truncateSync(this.path, left);
      this.isWhole = false;
      return true;
    } catch {
      return false; // The caller reports the write that failed.
    }
  }

  /** A server cannot start without a little room. */
  drawForStart(): void {
    if (freeBytes(dirname(this.path)) < SLICE_BYTES) this.draw(true);
  }

  /** Makes it whole, if the disk has room to spare. */
  async fill(): Promise<void> {
    if (this.isWhole || this.filling) return;
    this.filling = true;
    try {
      const missing = WHOLE_BYTES - this.bytes();
      if (freeBytes(dirname(this.path)) < missing + LEAST_FREE_BYTES) return;
      // A file system that compresses would keep no room for zeros.
      const noise = randomBytes(SLICE_BYTES);
      const slices = Array.from({ length: Math.ceil(missing / SLICE_BYTES) }, () => noise);
      await writeFile(this.path, slices, { flag: 'a', mode: 0o600 });
      this.isWhole = true;
    } catch {
      // The next append tries again.
    } finally {
      this.filling = false;
    }
  }

  private bytes(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }
}
