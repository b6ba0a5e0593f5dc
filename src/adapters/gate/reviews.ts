import { EventEmitter, once } from 'node:events';
import { AbortScope } from '../../protocol/abort.js';

/** Orders a gate's decisions with its reviews, each of which follows a change of the rules. */
export class Reviews {
  private readonly events = new EventEmitter().setMaxListeners(0);
  private count = 0;

  begin(): void {
    this.count++;
    this.events.emit('review');
  }

  /** Acts on what was read. If a review began meanwhile, that would miss the act, so it is read again. */
  async steadily<Read, Result>(read: () => Promise<Read>, act: (read: Read) => Result): Promise<Result> {
    for (;;) {
      const { count } = this;
      const value = await read();
      if (count === this.count) return act(value);
    }
  }

  /** Tries again at each review, and a last time when the wait is over or the signal aborts. */
  async during<T>(
    wait: Promise<unknown>,
    attempt: () => Promise<T | undefined>,
    signal: AbortSignal,
  ): Promise<T | undefined> {
    using waiting = new AbortScope(signal);
    waiting.defer(() => waiting.abort(undefined));
    void wait.then(() => waiting.abort(undefined));
    for (;;) {
      const reviewed = once(this.events, 'review', { signal: waiting.signal }).catch(() => {});
      const isLast = waiting.signal.aborted;
      const outcome = await attempt();
      if (outcome !== undefined || isLast) return outcome;
      await reviewed;
    }
  }
}
