import { on } from 'node:events';
import type { WebSocket } from 'ws';
import { RigyardError } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';

export type Frame = Buffer | ({ type: string } & Record<string, unknown>);

const HELD_FRAMES = 16;

/** A WebSocket on which each direction goes at the pace of its reader. */
export class Channel implements Disposable {
  private readonly socket: WebSocket;
  private readonly messages: AsyncIterable<unknown[]>;
  /** The code with which it closed. */
  closeCode: number | undefined;

  constructor(socket: WebSocket) {
    this.socket = socket;
    socket.once('close', (code) => (this.closeCode = code));
    this.messages = on(socket, 'message', { close: ['close'], highWaterMark: HELD_FRAMES });
    socket.resume();
  }

  /** Bytes, or parsed JSON, until the socket closes. */
  async *frames(): AsyncGenerator<Frame> {
    try {
      for await (const [data, binary] of this.messages) yield binary ? (data as Buffer) : JSON.parse(String(data));
    } catch (error) {
      throw Object.assign(this.lost(), { cause: error });
    }
  }

  /** Resolves to false if the socket has closed. Its reader learns why. */
  async send(message: Uint8Array | object): Promise<boolean> {
    const write = (frame: Uint8Array | string): Promise<boolean> =>
      new Promise((resolve) => this.socket.send(frame, (error) => resolve(!error)));
    if (!(message instanceof Uint8Array)) return write(JSON.stringify(message));
    for (let start = 0; start < message.length; start += LIMITS.socketFrameBytes) {
      if (!(await write(message.subarray(start, start + LIMITS.socketFrameBytes)))) return false;
    }
    return true;
  }

  lost(): RigyardError {
    return this.closeCode === 1009
      ? new RigyardError('too_large', 'The message is too long for a WebSocket frame.')
      : new RigyardError('unavailable', 'The connection to the server was lost.');
  }

  [Symbol.dispose](): void {
    this.socket.terminate();
  }
}
