import { Outage } from '../../events/store/store.js';

/** Another host gave no answer. Unless `sent` is false, it may have done what it was asked. */
export class HostUnreachable extends Outage {
  constructor(
    name: string,
    why: string,
    readonly sent: boolean,
  ) {
    super(
      sent
        ? `The host ${name} stopped answering (${why}). It may have done what was asked: look before you try again.`
        : `The host ${name} cannot be reached (${why}). Try again.`,
    );
  }
}

/** The channel to the other hosts. What it takes and gives is JSON. */
export interface Peers {
  call(host: string, name: string, given: unknown, signal?: AbortSignal): Promise<unknown>;
}
