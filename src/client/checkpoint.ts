import type { CheckpointInfo, ReopenRequest } from '../protocol/checkpoints.js';
import type { RigInfo } from '../protocol/rig.js';
import type { Endpoint } from './endpoint.js';
import { type Abortable, Rig } from './rig.js';

/** A handle on one checkpoint. */
export class Checkpoint {
  readonly id: string;
  readonly #endpoint: Endpoint;
  readonly #path: string;

  /** @internal */
  constructor(endpoint: Endpoint, id: string) {
    this.id = id;
    this.#endpoint = endpoint;
    this.#path = `checkpoints/${encodeURIComponent(id)}`;
  }

  /** Keeps it past its rig's end, for a time such as `30d` from now. */
  keep(body: { expires_in?: string } = {}): Promise<CheckpointInfo> {
    return this.#endpoint.call('PUT', `${this.#path}/keep`, { body });
  }

  /** A new rig, ready, as the checkpoint's was then. */
  async open(body: ReopenRequest = {}, { signal }: Abortable = {}): Promise<Rig> {
    const { id } = await this.#endpoint.call<RigInfo>('POST', `${this.#path}/open`, { body, signal });
    return new Rig(this.#endpoint, id);
  }

  /** Whether the workspace's new rigs of its kind start from it. It has to be kept. */
  setStartingPoint(on: boolean): Promise<CheckpointInfo> {
    return this.#endpoint.call(on ? 'PUT' : 'DELETE', `${this.#path}/starting-point`);
  }

  remove(): Promise<CheckpointInfo> {
    return this.#endpoint.call('DELETE', this.#path);
  }
}
