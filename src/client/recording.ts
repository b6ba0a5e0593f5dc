import { RigyardError } from '../protocol/errors.js';
import type { OpenedRig, RecordedEntry, RecordedMoment, RecordingHit, RecordingIndex } from '../protocol/recording.js';
import type { RigInfo } from '../protocol/rig.js';
import type { Abortable, Endpoint } from './endpoint.js';
import { signalOf } from './options.js';

/** What one rig showed. It is open to the rig's opener, or the opener's person, and to admins. */
export class Recording {
  readonly #endpoint: Endpoint;
  readonly #id: string;

  /** @internal */
  constructor(endpoint: Endpoint, id: string) {
    this.#endpoint = endpoint;
    this.#id = id;
  }

  /** Whose it is, and whether it is open to the caller. Anyone who can see the rig may ask. */
  describe(): Promise<OpenedRig> {
    return this.#endpoint.call('GET /v1/replays/:id', { id: this.#id });
  }

  /** Which times it covers. */
  index(): Promise<RecordingIndex> {
    return this.#endpoint.call('GET /v1/rigs/:id/recording', { id: this.#id });
  }

  /** The few seconds around that time. */
  async at(time: string, options: Abortable = {}): Promise<RecordedMoment> {
    const signal = signalOf(options);
    return this.#endpoint.call('GET /v1/rigs/:id/recording/moment', { id: this.#id, query: { at: time }, signal });
  }

  /** Finds text in it. */
  async search(text: string, options: Abortable = {}): Promise<RecordingHit[]> {
    const signal = signalOf(options);
    const request = { id: this.#id, query: { text }, signal };
    return (await this.#endpoint.call('GET /v1/rigs/:id/recording/search', request)).hits;
  }

  /** A live rig's commands, output and results: what is shown so far, then more as it comes, until the signal aborts. */
  async *follow(options: Abortable = {}): AsyncGenerator<RecordedEntry[]> {
    const signal = signalOf(options);
    using channel = await this.#endpoint.connect('GET /v1/rigs/:id/recording/live', { id: this.#id });
    const leave = (): void => channel[Symbol.dispose]();
    if (signal?.aborted) return;
    signal?.addEventListener('abort', leave);
    try {
      for await (const frame of channel.viewFrames()) {
        if (!(frame instanceof Uint8Array || frame instanceof RigyardError)) yield frame.entries as RecordedEntry[];
      }
    } finally {
      signal?.removeEventListener('abort', leave);
    }
  }

  /** Stops recording until `resume`. */
  pause(): Promise<RigInfo> {
    return this.#endpoint.call('PUT /v1/rigs/:id/recording', { id: this.#id, body: { paused: true } });
  }

  /** Records again. */
  resume(): Promise<RigInfo> {
    return this.#endpoint.call('PUT /v1/rigs/:id/recording', { id: this.#id, body: { paused: false } });
  }
}
