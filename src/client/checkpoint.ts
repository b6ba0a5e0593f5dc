import type { CheckpointInfo, ReopenRequest } from '../protocol/checkpoints.js';
import type { Abortable, Endpoint } from './endpoint.js';
import { signalOf } from './options.js';
import { AnyRig } from './surface-rig.js';

/** A handle on one checkpoint. */
export class Checkpoint {
  readonly #endpoint: Endpoint;

  /** @internal */
  constructor(
    endpoint: Endpoint,
    readonly id: string,
  ) {
    this.#endpoint = endpoint;
  }

  /** Keeps it past its rig's end, for a time such as `30d` from now. */
  keep(body: { expires_in?: string } = {}): Promise<CheckpointInfo> {
    return this.#endpoint.call('PUT /v1/checkpoints/:id/keep', { id: this.id, body });
  }

  /** Opens a new rig from it, and waits until that rig is ready. */
  async open(body: ReopenRequest = {}, options: Abortable = {}): Promise<AnyRig> {
    const signal = signalOf(options);
    const { id } = await this.#endpoint.call('POST /v1/checkpoints/:id/open', { id: this.id, body, signal });
    return new AnyRig(this.#endpoint, id);
  }

  /** Whether the workspace's new rigs of its kind start from it. It has to be kept. */
  setStartingPoint(on: boolean): Promise<CheckpointInfo> {
    return this.#endpoint.call(`${on ? 'PUT' : 'DELETE'} /v1/checkpoints/:id/starting-point`, { id: this.id });
  }

  /** Removes it, and frees its disk. */
  remove(): Promise<CheckpointInfo> {
    return this.#endpoint.call('DELETE /v1/checkpoints/:id', { id: this.id });
  }
}
