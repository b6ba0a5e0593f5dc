import { setMaxListeners } from 'node:events';
import type { RigyardError } from '../../protocol/errors.js';
import { goneError } from '../access/permissions.js';
import { HibernationError } from '../lasting/hibernation-error.js';
import { isAwake, isLive, type Rig } from './rig.js';

function forManyListeners(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Turns a rig's changes of state into the signals that end the work on it. */
export class EndSignals {
  private readonly ender = forManyListeners();
  private interrupter = forManyListeners();
  private wasAwake: boolean;

  constructor({ state }: Rig) {
    this.wasAwake = isAwake(state);
  }

  get ending(): AbortSignal {
    return this.ender.signal;
  }

  get interruption(): AbortSignal {
    return this.interrupter.signal;
  }

  /** `isLost` says that another host has taken the rig over. */
  follow(rig: Rig, isLost: boolean): void {
    if (this.ending.aborted) return;
    const { interrupter, wasAwake } = this;
    this.wasAwake = isAwake(rig.state);
    if (isLost || !isLive(rig.state)) this.end(goneError(rig));
    else if (wasAwake && !this.wasAwake) {
      this.interrupter = forManyListeners();
      interrupter.abort(new HibernationError(rig));
    }
  }

  end(reason: RigyardError): void {
    this.ender.abort(reason);
    this.interrupter.abort(reason);
  }
}
