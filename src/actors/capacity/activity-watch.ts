import { Outage } from '../../events/store/store.js';
import { AbortScope } from '../../protocol/abort.js';
import type { ActivitySign } from '../../protocol/activity.js';
import type { Clock } from '../host/clock.js';
import type { Log } from '../host/log.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { LiveRigs } from '../rig/live-rigs.js';

const CHECKS_PER_IDLE_TIME = 5;
const CHECK_EVERY_MS = { least: 500, most: 15_000 };
const ANSWER_MS = 5000;
/** Less traffic than this is taken for keep-alive messages, and not for work. */
const TRAFFIC = { leastBytes: 64, bytesPerSecond: 16 };

/** Times are those of `awakeMs`. */
interface Watched {
  /** Null for a rig that an earlier server has left, until the first check. */
  checkedAt: number | null;
  workedAt: number;
  gateBytes: number;
  checking?: Promise<void>;
  cancelNext?: () => void;
}

/** Checks now and then whether the programs of each running rig are at work, and records when that begins and ends. */
export class ActivityWatch {
  private readonly watched = new Map<LiveRig, Watched>();
  private readonly startedAt: number;
  private stopped = false;

  constructor(
    private readonly services: { clock: Clock; log: Log },
    private readonly lives: LiveRigs,
  ) {
    this.startedAt = services.clock.now();
  }

  /** Starts watching the rigs that are new, or have woken. */
  review(): void {
    for (const live of this.lives.all()) {
      const watched = this.watch(live);
      if (!watched.cancelNext) this.checkLater(live, watched);
    }
  }

  /** Checks at once, so that what is decided next rests on the present. It never rejects. */
  check(live: LiveRig): Promise<void> {
    const watched = this.watch(live);
    return (watched.checking ??= this.checkNow(live, watched)
      .catch((err: unknown) => {
        if (!(err instanceof Outage))
          this.services.log.error({ err, rig: live.rig.id }, "A rig's activity could not be checked");
      })
      .finally(() => {
        watched.checking = undefined;
        this.checkLater(live, watched);
      }));
  }

  stop(): void {
    this.stopped = true;
    for (const { cancelNext } of this.watched.values()) cancelNext?.();
  }

  /** A time that neither a jump of the clock nor a sleep of the host adds to. */
  private awakeMs(): number {
    const { clock } = this.services;
    return clock.uptime() - clock.jumps().sleptMs;
  }

  private watch(live: LiveRig): Watched {
    const known = this.watched.get(live);
    if (known) return known;
    const now = this.awakeMs();
    const watched = { checkedAt: live.rig.openedAt < this.startedAt ? null : now, workedAt: now, gateBytes: 0 };
    this.watched.set(live, watched);
    this.checkLater(live, watched);
    void live.gone.then(() => {
      this.watched.get(live)?.cancelNext?.();
      this.watched.delete(live);
    });
    return watched;
  }

  private checkLater(live: LiveRig, watched: Watched): void {
    watched.cancelNext?.();
    watched.cancelNext = undefined;
    if (this.stopped || live.ending.aborted || live.rig.hibernation) return;
    const { least, most } = CHECK_EVERY_MS;
    const waitMs = Math.min(most, Math.max(least, live.rig.spec.idle_ms / CHECKS_PER_IDLE_TIME));
    watched.cancelNext = this.services.clock.after(waitMs, () => void this.check(live));
  }

  private async checkNow(live: LiveRig, watched: Watched): Promise<void> {
    if (live.rig.state !== 'ready' || live.mailbox.lost) return;
    const before = watched.checkedAt;
    const began = this.awakeMs();
    const work = (await this.workInGuest(live)) ?? this.workAtGate(live, watched, began - (before ?? watched.workedAt));
    watched.gateBytes = live.network?.gateBytes() ?? 0;
    watched.checkedAt = began;
    if (work) watched.workedAt = this.awakeMs();
    // Most checks find nothing new, and those need not wait for the store.
    if (this.stopped || Boolean(work) === Boolean(live.rig.busy)) return;
    const awake = this.awakeMs();
    const sinceCheckMs = before === null ? null : awake - before;
    await live.mailbox.send({ type: 'ReportActivity', work, sinceCheckMs, sinceWorkMs: awake - watched.workedAt });
  }

  private async workInGuest(live: LiveRig): Promise<ActivitySign | null> {
    using patience = new AbortScope(live.ending);
    patience.defer(this.services.clock.after(ANSWER_MS, () => patience.abort(new Error('The guest did not answer.'))));
    return await live.probeWork(patience.signal);
  }

  private workAtGate(live: LiveRig, { gateBytes }: Watched, overMs: number): ActivitySign | null {
    const bytes = (live.network?.gateBytes() ?? 0) - gateBytes;
    return bytes >= Math.max(TRAFFIC.leastBytes, (TRAFFIC.bytesPerSecond * overMs) / 1000) ? 'network' : null;
  }
}
