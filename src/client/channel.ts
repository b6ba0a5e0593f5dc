import { type Problem, RigyardError } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { errorOf } from './transport.js';

export type Frame = Uint8Array | ({ type: string } & Record<string, unknown>);

const NORMAL_CLOSE = 1000;
const TOO_LARGE_CLOSE = 1009;
const FIRST_ERROR_CLOSE = 4000;

/** An open WebSocket, of Node or of a browser. */
interface Socket {
  read(): AsyncIterable<Uint8Array | string>;
  /** Resolves once there is room for more, and to false if it has closed. */
  write(frame: Uint8Array | string): Promise<boolean>;
  /** With its code. */
  closed: Promise<number>;
  close(): void;
}

/** A WebSocket that carries bytes and JSON. */
export class Channel implements Disposable {
  private closeCode = 0;
  private left = false;

  constructor(private readonly socket: Socket) {
    void socket.closed.then((code) => (this.closeCode = code));
  }

  /** Bytes, or parsed JSON, until the socket closes. */
  async *frames(): AsyncGenerator<Frame> {
    try {
      for await (const frame of this.socket.read()) yield typeof frame === 'string' ? JSON.parse(frame) : frame;
    } catch (error) {
      throw Object.assign(this.lost(), { cause: error });
    }
    await this.socket.closed;
  }

  /** For a view, which outlasts input that is refused. An error that ends it is given like those, and then thrown. */
  async *viewFrames(): AsyncGenerator<Frame | RigyardError> {
    let error: RigyardError | undefined;
    for await (const frame of this.frames()) {
      const refused = !(frame instanceof Uint8Array) && frame.type === 'error';
      yield refused ? (error = errorOf(frame as unknown as Problem)) : frame;
    }
    if (this.left || this.closeCode === NORMAL_CLOSE) return;
    throw this.closeCode >= FIRST_ERROR_CLOSE && error ? error : this.lost();
  }

  /** Resolves to false if the socket has closed. Its reader learns why. */
  async send(message: Uint8Array | object): Promise<boolean> {
    if (!(message instanceof Uint8Array)) return this.socket.write(JSON.stringify(message));
    for (let start = 0; start < message.length; start += LIMITS.socketFrameBytes) {
      if (!(await this.socket.write(message.subarray(start, start + LIMITS.socketFrameBytes)))) return false;
    }
    return true;
  }

  lost(): RigyardError {
    return this.closeCode === TOO_LARGE_CLOSE
      ? new RigyardError('too_large', 'The message is too long for a WebSocket frame.')
      : new RigyardError(
          'unavailable',
          'The connection to the server was lost. The request may have been carried out, so check before you repeat it.',
        );
  }

  [Symbol.dispose](): void {
    this.left = true;
    this.socket.close();
  }
}
