import { errnoOf, RigyardError } from '../protocol/errors.js';
import type { Channel, Frame } from './channel.js';

/** A view's channel, which is opened again when the server is reloaded. */
export class ViewChannel implements Disposable {
  readonly #open: () => Promise<Channel>;
  readonly #blank: Frame | undefined;
  #channel: Promise<Channel>;
  #lastResize: object | undefined;
  #left = false;

  /** `blank` is given before the frames of a new channel, which draw all anew. */
  constructor(first: Channel, open: () => Promise<Channel>, blank?: Frame) {
    this.#channel = Promise.resolve(first);
    this.#open = open;
    this.#blank = blank;
  }

  async send(message: Uint8Array | object): Promise<void> {
    if ('type' in message && message.type === 'resize') this.#lastResize = message;
    // If no channel could be opened, its reader learns why.
    await this.#channel.then((channel) => channel.send(message)).catch(() => {});
  }

  /** An error that ends the view is given like input that is refused, and then thrown. */
  async *frames(): AsyncGenerator<Frame | RigyardError> {
    for (;;) {
      try {
        for await (const frame of (await this.#channel).viewFrames())
          if (!(frame instanceof RigyardError && frame.code === 'reloading')) yield frame;
        return;
      } catch (error) {
        if (errnoOf(error) !== 'reloading') throw error;
      }
      if (this.#left) return;
      await (this.#channel = this.#open());
      if (this.#lastResize) await this.send(this.#lastResize);
      if (this.#blank) yield this.#blank;
    }
  }

  [Symbol.dispose](): void {
    this.#left = true;
    // One that never opened needs no closing.
    this.#channel.then((channel) => channel[Symbol.dispose]()).catch(() => {});
  }
}
