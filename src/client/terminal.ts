import type { Problem, RigyardError } from '../protocol/errors.js';
import type { Channel } from './channel.js';
import { errorOf } from './transport.js';

export type TerminalEvent =
  | { type: 'output'; bytes: Uint8Array }
  | { type: 'refused'; error: RigyardError }
  | { type: 'exit'; exit_code: number | null; signal: string | null };

const NORMAL_CLOSE = 1000;
const FIRST_ERROR_CLOSE = 4000;

/** An attached PTY. Disposing of it detaches, and leaves the shell running. */
export class Terminal implements AsyncIterable<TerminalEvent>, Disposable {
  readonly #channel: Channel;
  #detached = false;

  /** @internal */
  constructor(channel: Channel) {
    this.#channel = channel;
  }

  async write(input: string | Uint8Array): Promise<void> {
    await this.#channel.send(Buffer.from(input));
  }

  async resize(cols: number, rows: number): Promise<void> {
    await this.#channel.send({ type: 'resize', cols, rows });
  }

  /** An error that ends the view is given as `refused`, and then thrown. */
  async *[Symbol.asyncIterator](): AsyncGenerator<TerminalEvent> {
    let error: RigyardError | undefined;
    for await (const frame of this.#channel.frames()) {
      if (Buffer.isBuffer(frame)) yield { type: 'output', bytes: frame };
      else if (frame.type === 'exit') yield frame as TerminalEvent;
      else if (frame.type === 'error') yield { type: 'refused', error: (error = errorOf(frame as unknown as Problem)) };
    }
    const code = this.#channel.closeCode ?? 0;
    if (this.#detached || code === NORMAL_CLOSE) return;
    throw code >= FIRST_ERROR_CLOSE && error ? error : this.#channel.lost();
  }

  [Symbol.dispose](): void {
    this.#detached = true;
    this.#channel[Symbol.dispose]();
  }
}
