import type { Writable } from 'node:stream';
import type { Link } from '../../protocol/link.js';
import { FrameReader, LinkFault, MARKER } from './frames.js';
import { type Accept, Mux } from './mux.js';

/** The guest's end of the link. Whenever the bytes stop making sense it drops every stream and waits for a greeting. */
export class GuestEnd {
  private readonly reader = new FrameReader();
  private mux: Mux | undefined;

  constructor(
    private readonly out: Writable,
    private readonly accept: Accept,
  ) {}

  /** Undefined while no server is connected. */
  get link(): Link | undefined {
    return this.mux;
  }

  receive(bytes: Buffer): void {
    this.reader.push(bytes);
    while (this.step());
  }

  disconnect(): void {
    this.mux?.close();
    this.mux = undefined;
  }

  private step(): boolean {
    if (!this.mux) {
      const nonce = this.reader.nextNonce();
      if (!nonce) return false;
      this.out.write(Buffer.concat([MARKER, nonce]));
      this.mux = new Mux('guest', this.out, this.accept);
    }
    try {
      const frame = this.reader.next();
      if (frame) this.mux.receive(frame);
      return frame !== undefined;
    } catch (error) {
      if (!(error instanceof LinkFault)) throw error;
      this.disconnect();
      return true;
    }
  }
}
