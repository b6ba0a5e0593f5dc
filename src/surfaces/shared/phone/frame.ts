import { RigyardError, type Still } from '../../../plugin/index.js';
import type { Size } from '../picture/measures.js';
import { stillSizeOf } from '../picture/scaling.js';
import { encode, encodeStill, loadEncoder } from '../picture/stills.js';

const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');
const MAX_PIXELS = 4096 * 4096;

const noPicture = (said?: string): RigyardError =>
  new RigyardError('action_failed', 'The phone gave no whole picture of its screen. Try again.', said);

/** One picture of the screen. Its size is the upright one. */
export class Frame implements Size {
  readonly width: number;
  readonly height: number;
  private whole: Promise<Buffer | undefined> | undefined;

  private constructor(
    readonly png: Buffer,
    { width, height }: Size,
  ) {
    this.width = width;
    this.height = height;
  }

  /** A warning may come before the PNG. Nothing but a PNG reaches the decoder. */
  static async of(bytes: Buffer, last?: Frame): Promise<Frame> {
    const start = bytes.indexOf(SIGNATURE);
    if (start < 0) throw noPicture(String(bytes.subarray(0, 1000)));
    const png = bytes.subarray(start);
    if (last?.png.equals(png)) return last;
    const reading = (await loadEncoder())(png, { limitInputPixels: MAX_PIXELS }).metadata();
    return new Frame(png, (await reading.catch(() => Promise.reject(noPicture()))).autoOrient);
  }

  /** At the device's own size. It is made once for all who watch. */
  jpeg(): Promise<Buffer | undefined> {
    return (this.whole ??= this.scaled(this, Number.POSITIVE_INFINITY));
  }

  async scaled(size: Size, maxBytes: number): Promise<Buffer | undefined> {
    return encode(await this.pixels(size), size, maxBytes);
  }

  async still(): Promise<Still> {
    const size = stillSizeOf(this);
    return encodeStill(await this.pixels(size), size);
  }

  private async pixels({ width, height }: Size): Promise<Buffer> {
    return (await loadEncoder())(this.png, { limitInputPixels: MAX_PIXELS, autoOrient: true })
      .resize(width, height, { fit: 'fill' })
      .flatten()
      .toColourspace('srgb')
      .raw()
      .toBuffer()
      .catch(() => Promise.reject(noPicture()));
  }
}
