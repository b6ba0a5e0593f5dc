import { RigyardError } from '../protocol/errors.js';
import type { SurfaceTypes } from './actions.js';
import type { ViewChannel } from './view-channel.js';

export type PictureInput = SurfaceTypes['pictureInput'];

export type PictureEvent =
  | { type: 'picture'; jpeg: Uint8Array }
  /** 16-bit little-endian stereo at 48 kHz. */
  | { type: 'sound'; pcm: Uint8Array }
  | SurfaceTypes['pictureState']
  | { type: 'refused'; error: RigyardError };

const JPEG_FIRST_BYTE = 0xff;
const SOUND_MARK_BYTES = 4;

/** A rig's live screen. Disposing of it lets go of any key that it holds. */
export class Picture implements AsyncIterable<PictureEvent>, Disposable {
  readonly #channel: ViewChannel;

  /** @internal */
  constructor(channel: ViewChannel) {
    this.#channel = channel;
  }

  async send(input: PictureInput): Promise<void> {
    await this.#channel.send(input);
  }

  /** An error that ends the view is given as `refused`, and then thrown. */
  async *[Symbol.asyncIterator](): AsyncGenerator<PictureEvent> {
    for await (const frame of this.#channel.frames()) {
      if (frame instanceof RigyardError) yield { type: 'refused', error: frame };
      else if (!(frame instanceof Uint8Array)) yield frame as SurfaceTypes['pictureState'];
      else if (frame[0] === JPEG_FIRST_BYTE) yield { type: 'picture', jpeg: frame };
      else yield { type: 'sound', pcm: frame.subarray(SOUND_MARK_BYTES) };
    }
  }

  [Symbol.dispose](): void {
    this.#channel[Symbol.dispose]();
  }
}
