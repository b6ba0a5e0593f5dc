import { unlessAborted } from '../../protocol/abort.js';

/** Runs the work on one rig's machine, one piece at a time. */
export class EffectQueue {
  private last: Promise<unknown> = Promise.resolve();

  /** A signal that aborts before the work's turn rejects at once, and the work never runs. */
  add<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const turn = this.last;
    const done = (signal ? unlessAborted(turn, signal) : turn).then(work);
    this.last = Promise.allSettled([turn, done]);
    return done;
  }

  /** Waits for the work that has been added so far. */
  async settled(): Promise<void> {
    await this.last;
  }

  /** Also waits for the work that is added meanwhile, for as long as the condition holds. */
  async settledWhile(holds: () => boolean): Promise<void> {
    for (let seen: unknown; holds() && seen !== this.last; ) await (seen = this.last);
  }
}
