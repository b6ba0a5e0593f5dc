import type { AuditEvent } from '../events/typed.js';
import { errnoOf, type Problem } from '../protocol/errors.js';
import type { Channel } from './channel.js';
import type { Endpoint } from './endpoint.js';
import { errorOf } from './transport.js';

const RETRY_MS = 500;

/** The live feed. If the connection breaks, it goes on from the last event that it gave. */
export class Feed implements AsyncIterable<AuditEvent>, Disposable {
  readonly #endpoint: Endpoint;
  #channel: Channel;
  #cursor: string | undefined;
  #ended = false;

  /** @internal */
  constructor(endpoint: Endpoint, channel: Channel, after: string | undefined) {
    this.#endpoint = endpoint;
    this.#channel = channel;
    this.#cursor = after;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<AuditEvent> {
    using _end = { [Symbol.dispose]: () => this[Symbol.dispose]() };
    for (let first = true; !this.#ended; first = false) {
      try {
        if (!first) this.#channel = await this.#endpoint.connect('GET /v1/events', { query: { after: this.#cursor } });
        if (this.#ended) return;
        for await (const frame of this.#channel.frames()) {
          if (!(frame instanceof Uint8Array) && frame.type === 'error') throw errorOf(frame as unknown as Problem);
          const event = frame as AuditEvent;
          this.#cursor = event.cursor;
          yield event;
        }
      } catch (error) {
        if (!['unavailable', 'reloading'].includes(errnoOf(error) ?? '')) throw error;
      }
      if (!this.#ended) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  [Symbol.dispose](): void {
    this.#ended = true;
    this.#channel[Symbol.dispose]();
  }
}
