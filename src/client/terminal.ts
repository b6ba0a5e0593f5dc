import { RigyardError } from '../protocol/errors.js';
import type { ViewChannel } from './view-channel.js';

export type TerminalEvent =
  | { type: 'output'; bytes: Uint8Array }
  /** Only if `sizes` was asked for. */
  | { type: 'size'; cols: number; rows: number }
  | { type: 'refused'; error: RigyardError }
  | { type: 'exit'; exit_code: number | null; signal: string | null };

export type TerminalOptions = {
  pty?: string;
  cols?: number;
  rows?: number;
  sizes?: boolean;
  answers?: boolean;
  /** The account of a shell that this starts. */
  user?: string;
  /** Never starts a shell. A terminal that has ended gives its screen and its status. */
  existing?: boolean;
};

/** An attached PTY. Disposing of it detaches, and leaves the shell running. */
export class Terminal implements AsyncIterable<TerminalEvent>, Disposable {
  readonly #channel: ViewChannel;

  /** @internal */
  constructor(channel: ViewChannel) {
    this.#channel = channel;
  }

  /** Types into it. */
  async write(input: string | Uint8Array): Promise<void> {
    await this.#channel.send(typeof input === 'string' ? new TextEncoder().encode(input) : input);
  }

  /** Changes its size. */
  async resize(cols: number, rows: number): Promise<void> {
    await this.#channel.send({ type: 'resize', cols, rows });
  }

  /** An error that ends the view is given as `refused`, and then thrown. */
  async *[Symbol.asyncIterator](): AsyncGenerator<TerminalEvent> {
    for await (const frame of this.#channel.frames()) {
      if (frame instanceof Uint8Array) yield { type: 'output', bytes: frame };
      else yield frame instanceof RigyardError ? { type: 'refused', error: frame } : (frame as TerminalEvent);
    }
  }

  [Symbol.dispose](): void {
    this.#channel[Symbol.dispose]();
  }
}
