import type { Refusal, Unreachable } from '../../protocol/egress.js';
import { RigyardError } from '../../protocol/errors.js';

/** All that the next server needs in order to go on with a running action. It is plain data. */
export interface Suspension {
  actionId: string;
  /** How far its lasting stream has been read. */
  position: number | undefined;
  /** The action's own state. */
  state: unknown;
  /** The start of its streamed input, for the recording. */
  inputHead?: Uint8Array;
  refused: Refusal[];
  unreachable: Unreachable[];
}

/** The next server takes the action over. It resumes it from the suspension or, if there is none, starts it. */
export class HandedOver extends Error {
  constructor(readonly suspension?: Suspension) {
    super('The next server has this action.');
  }
}

/** The action cannot be carried on, and no one will learn how it ended. */
export class ActionInterrupted extends RigyardError {
  constructor(detail: string) {
    super('unavailable', detail);
  }
}

export const interruptedByReload = (action: string): ActionInterrupted =>
  new ActionInterrupted(
    `The server was reloaded while ${action} ran, and could not follow it to its end. It may have been done in whole or in part, or may still be running. Look at the rig before you run it again.`,
  );
