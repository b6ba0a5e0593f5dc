import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';

/** How long a long read may keep the event loop. A call needs a dozen turns of it, and waits this long for each. */
const SLICE_MS = 0.25;

const inTurn = pLimit(1);

/** Lets other work in during a long read. However many such reads there are, one of them runs in each turn of the event loop. */
export class Pace {
  private since = performance.now();

  get isDue(): boolean {
    return performance.now() - this.since >= SLICE_MS;
  }

  async giveWay(): Promise<void> {
    await inTurn(() => nextTurn());
    this.since = performance.now();
  }
}
