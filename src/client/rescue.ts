import type { CarriedFacts, RescueInfo } from '../protocol/rescues.js';
import type { Abortable, Endpoint } from './endpoint.js';
import { signalOf } from './options.js';
import { bytesIn } from './transport.js';

/** A handle on work that was saved from a rig. The rig's action `carry_back` delivers it. */
export class Rescue {
  readonly #endpoint: Endpoint;

  /** @internal */
  constructor(
    endpoint: Endpoint,
    readonly id: string,
  ) {
    this.#endpoint = endpoint;
  }

  /** The tar that it is kept as. */
  async download(options: Abortable = {}): Promise<AsyncIterable<Uint8Array>> {
    const signal = signalOf(options);
    return this.#endpoint.download('GET /v1/rescues/:id/archive', { id: this.id, signal }).then(bytesIn);
  }

  /** For a client that has done the host's side of a carry-back itself. */
  noteCarried(body: CarriedFacts): Promise<RescueInfo> {
    return this.#endpoint.call('POST /v1/rescues/:id/carried', { id: this.id, body });
  }

  /** Deletes the saved work. */
  remove(): Promise<RescueInfo> {
    return this.#endpoint.call('DELETE /v1/rescues/:id', { id: this.id });
  }
}
