import pLimit from 'p-limit';
import type { Clock } from './clock.js';
import type { Log } from './log.js';

/** A delay stands still while the host sleeps, so a long one is cut into parts. */
const LONGEST_WAIT_MS = 3_600_000;
const SHORTEST_WAIT_MS = 1000;
const RETRY_MS = 60_000;

/** How often to look for things that are kept for that long. */
export const sweepIntervalFor = (maxAgeMs: number): number => Math.max(SHORTEST_WAIT_MS, maxAgeMs / 10);

/** Runs a chore when it is asked to, one run at a time, and again after the delay that the chore returns. */
export class Recurring {
  readonly inTurn = pLimit(1);
  isStopped = false;
  private cancel: (() => void) | undefined;

  constructor(
    private readonly services: { clock: Clock; log: Log },
    /** What the server's log says when the chore fails. It is then tried again in a minute. */
    private readonly failure: string,
    private readonly chore: () => Promise<number | void>,
  ) {}

  /** It never rejects. */
  run(): Promise<void> {
    const { clock, log } = this.services;
    return this.inTurn(async () => {
      const waitMs = await this.chore().catch((err: unknown) => {
        log.error({ err }, this.failure);
        return RETRY_MS;
      });
      this.cancel?.();
      if (this.isStopped || waitMs === undefined || !Number.isFinite(waitMs)) return;
      this.cancel = clock.after(Math.min(Math.max(0, waitMs), LONGEST_WAIT_MS), () => void this.run());
    });
  }

  /** Resolves once the chore is not running. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.cancel?.();
    await this.inTurn(() => {});
  }
}
