import type { Clock } from '../host/clock.js';
import type { Log } from '../host/log.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import type { ActivityWatch } from './activity-watch.js';

const RETRY_MS = 1000;

/** Keeps one timer, for the earliest deadline of all rigs. The rig itself decides what is due. */
export class Reaper {
  private readonly clock: Clock;
  private readonly log: Log;
  private timer: { at: number; cancel: () => void } | undefined;
  private stopped = false;

  /** `deadlines` gives each rig's next one, earliest first. */
  constructor(
    private readonly lives: LiveRigs,
    { clock, log }: { clock: Clock; log: Log },
    private readonly work: ActivityWatch,
    private readonly deadlines: () => Promise<{ rig: string; at: number }[]>,
  ) {
    this.clock = clock;
    this.log = log;
  }

  /** Checks the deadlines no later than that instant. An early check does no harm. */
  wakeBy(at: number): void {
    if (this.stopped || (this.timer && this.timer.at <= at)) return;
    this.timer?.cancel();
    this.timer = { at, cancel: this.clock.at(at, () => void this.reap()) };
  }

  /** After a jump of the clock. Each rig moves its deadlines, and the timer may be set for an instant that is now far off. */
  reviewAll(): void {
    for (const { rig, mailbox } of this.lives.all()) {
      mailbox
        .storeSums()
        .catch((err: unknown) => this.log.error({ err, rig: rig.id }, 'A jump of the clock was not recorded'));
    }
    this.wakeBy(this.clock.now());
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
  }

  private async expire(live: LiveRig): Promise<void> {
    if (this.clock.now() < Date.parse(live.rig.spec.expires_at)) await this.work.check(live);
    if (!this.stopped) await live.mailbox.send({ type: 'Expire', holderSeenAt: live.holderSeenAt });
  }

  private async reap(): Promise<void> {
    this.timer = undefined;
    try {
      const now = this.clock.now();
      const due = (await this.deadlines()).filter(({ at }) => at <= now).map(({ rig }) => this.lives.get(rig));
      await Promise.all(due.map(async (live) => live && this.expire(live)));
      const [next] = await this.deadlines();
      if (next) this.wakeBy(next.at);
    } catch (err) {
      this.log.error({ err }, 'Idle rigs could not be reaped');
      this.wakeBy(this.clock.now() + RETRY_MS);
    }
  }
}
