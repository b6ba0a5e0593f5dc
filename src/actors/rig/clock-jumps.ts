import { SYSTEM } from '../../protocol/principal.js';
import type { Clock, Jumps } from '../host/clock.js';
import { by, type Sums } from './decision.js';

/**
 * Short sleeps are recorded only once they add up to this, or to a quarter of the idle time, so as not to fill the log.
 */
const NOTED_SLEEP_MS = 60_000;

/** The jumps of the host's clock that one rig's stream does not have yet. */
export class ClockJumps implements Sums {
  private readonly notedSleepMs: number;
  private recorded: Jumps;

  constructor(
    private readonly clock: Clock,
    idleMs: number,
  ) {
    this.notedSleepMs = Math.min(NOTED_SLEEP_MS, idleMs / 4);
    this.recorded = clock.jumps();
  }

  /** Adds a jump that happened before this process started. */
  addEarlier(setMs: number): void {
    this.recorded = { ...this.recorded, setMs: this.recorded.setMs - setMs };
  }

  peek(): ReturnType<Sums['peek']> {
    const jumps = this.clock.jumps();
    const data = { set_ms: jumps.setMs - this.recorded.setMs, slept_ms: jumps.sleptMs - this.recorded.sleptMs };
    if (data.set_ms === 0 && data.slept_ms < this.notedSleepMs) return { events: [], stored() {} };
    return { events: by(SYSTEM, { type: 'ClockJumped', data }), stored: () => void (this.recorded = jumps) };
  }
}
