import { z } from 'zod';
import { type Clock, JUMP_MS } from './clock.js';

const DAY_MS = 86_400_000;
/**
 * A leap is a span that the wall clock skipped with no uptime to match. It counts as real time only after this long.
 */
const DOUBT_MS = 30 * DAY_MS;
/** The most that the gap between two runs counts towards `DOUBT_MS`, so that one leap cannot confirm another. */
const DOUBT_PER_GAP_MS = 5 * DAY_MS;
const SAVE_EVERY_MS = 3_600_000;

export const clockRecord = z.object({
  /** The last reading of the wall clock, and of the host's uptime if that is known. */
  at: z.number(),
  uptime_ms: z.number().nullable(),
  /** The spans that the wall clock has passed over with no uptime to show for them, oldest first. */
  leaps: z.array(z.object({ from: z.number(), to: z.number(), doubt_ms: z.number() })),
});
export type ClockRecord = z.infer<typeof clockRecord>;
type Leaps = ClockRecord['leaps'];

/** Keeps the record between runs. A stale record only keeps things longer, so a failed save is ignored. */
export interface ClockRecords {
  load(): ClockRecord | undefined;
  save(record: ClockRecord): void;
}

/** Setting the clock back cancels the latest leaps. */
function takeBack(leaps: Leaps, ms: number): Leaps {
  const last = leaps.at(-1);
  if (!last) return leaps;
  const left = last.to - last.from - ms;
  const earlier = leaps.slice(0, -1);
  return left >= JUMP_MS ? [...earlier, { ...last, to: last.from + left }] : takeBack(earlier, Math.max(0, -left));
}

/**
 * Decides whether a stored thing has expired. The wall clock alone cannot tell, since it may have jumped ahead. So time
 * counts at once only as far as the host's uptime confirms it. The rest, from a jump or from a host that was off,
 * counts later.
 */
export class Expiry {
  /** How far the wall clock was set since the last run, if the host has stayed up. */
  readonly setBetweenRunsMs: number;
  private record: ClockRecord;
  private unsavedMs = 0;

  /** `lastSeenAt` stands in for a record that is missing: the last time at which the home is known to have been in use. */
  constructor(
    private readonly clock: Pick<Clock, 'now' | 'uptime'>,
    private readonly records: ClockRecords,
    lastSeenAt = clock.now(),
  ) {
    this.record = records.load() ?? { at: lastSeenAt, uptime_ms: null, leaps: [] };
    const stayedUp = (this.record.uptime_ms ?? Number.POSITIVE_INFINITY) <= clock.uptime();
    const leapMs = this.advance(DOUBT_PER_GAP_MS);
    this.setBetweenRunsMs = stayedUp ? leapMs : 0;
    records.save(this.record);
  }

  /** Whether a thing that was stored at `storedAt`, to be kept until `expiresAt`, may be removed now. */
  hasExpired(storedAt: number, expiresAt: number): boolean {
    return this.leftMs(storedAt, expiresAt) <= 0;
  }

  /** How long it has left, as things stand. That shrinks at once when a leap comes to be believed. */
  leftMs(storedAt: number, expiresAt: number): number {
    if (this.advance(0) !== 0 || this.unsavedMs >= SAVE_EVERY_MS) this.save();
    const { at, leaps } = this.record;
    const doubtedMs = leaps.reduce((sum, { from, to }) => sum + Math.max(0, to - Math.max(from, storedAt)), 0);
    return expiresAt + doubtedMs - at;
  }

  save(): void {
    this.advance(0);
    this.unsavedMs = 0;
    this.records.save(this.record);
  }

  /** Brings the record up to now. Returns how far the wall clock has leapt, which is negative if it went back. */
  private advance(mostTrustedMs: number): number {
    const before = this.record;
    const at = this.clock.now();
    const uptime = this.clock.uptime();
    const since = before.uptime_ms ?? uptime;
    // After a reboot, at least the new uptime has passed.
    const provenMs = uptime >= since ? uptime - since : uptime;
    const unprovenMs = at - before.at - provenMs;
    const leapMs = Math.abs(unprovenMs) < JUMP_MS ? 0 : unprovenMs;
    const servedMs = provenMs + Math.min(Math.max(0, leapMs), mostTrustedMs);
    const leaps = (leapMs < 0 ? takeBack(before.leaps, -leapMs) : before.leaps)
      .map((leap) => ({ ...leap, doubt_ms: leap.doubt_ms - servedMs }))
      .filter(({ doubt_ms }) => doubt_ms > 0);
    if (leapMs > 0) leaps.push({ from: at - leapMs, to: at, doubt_ms: DOUBT_MS });
    this.record = { at, uptime_ms: uptime, leaps };
    this.unsavedMs += provenMs;
    return leapMs;
  }
}
