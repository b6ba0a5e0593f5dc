import { NoRoom } from '../../actors/host/machine.js';
import { formatSize } from '../../protocol/units.js';

/** What a save may still add to the disk. */
export class Room {
  private takenBytes = 0;

  constructor(private readonly bytes: number) {}

  require(moreBytes: number): void {
    const leastBytes = this.takenBytes + moreBytes;
    if (leastBytes > this.bytes) throw new NoRoom(`it needs at least ${formatSize(leastBytes)}`);
  }

  take(moreBytes: number): void {
    this.require(moreBytes);
    this.takenBytes += moreBytes;
  }
}
