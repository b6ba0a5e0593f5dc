import { RigyardError } from '../../../plugin/index.js';

/** Each part costs more than its bytes. */
const PART_COST = 256;

/** A picture that is coming in from the guest. */
export class PictureParts {
  private readonly parts: Buffer[] = [];
  private cost = 0;

  constructor(private readonly maxCost: number) {}

  add(bytes: Buffer): void {
    this.parts.push(bytes);
    this.cost += bytes.length + PART_COST;
    if (this.cost > this.maxCost)
      throw new RigyardError('action_failed', 'The guest sent a picture past the size limit.');
  }

  /** The next starts from nothing. */
  takeWhole(): Buffer {
    this.cost = 0;
    return Buffer.concat(this.parts.splice(0));
  }
}
