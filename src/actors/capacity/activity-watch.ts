import { Outage } from '../../events/store/store.js';
import { AbortScope } from '../../protocol/abort.js';
import type { Work } from '../../protocol/activity.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { Clock, Log } from '../host/machine.js';
import { decideWork } from './decide.js';

const LOOKS_PER_IDLE_TIME = 5;
const LOOK_EVERY_MS = { least: 500, most: 15_000 };
const ANSWER_MS = 5000;
/** Less than this through the gate is a connection that is only kept alive. */
const TRAFFIC = { leastBytes: 64, bytesPerSecond: 16 };

/** Times are those of `awakeMs`. */
interface Watched {
  /** Null for a rig that an earlier server has left, until the first look. */
  lookedAt: number | null;
  workedAt: number;
  gateBytes: number;
  looking?: Promise<void>;
  cancelNext?: () => void;
}

/** Looks now and then whether the programs of each running rig are at work, and records when that begins and ends. */
export class ActivityWatch {
  private readonly watched = new Map<LiveRig, Watched>();
  private readonly services: { clock: Clock; log: Log };
  private readonly lives: () => LiveRig[];
  private readonly startedAt: number;
  private stopped = false;

  constructor(services: ActivityWatch['services'], lives: () => LiveRig[]) {
    this.services = services;
    this.lives = lives;
    this.startedAt = services.clock.now();
  }

  /** Takes up the rigs that are new. */
  review(): void {
    for (const live of this.lives()) this.watch(live);
  }

  /** Looks at once, so that what is decided next rests on the present. It never rejects. */
  look(live: LiveRig): Promise<void> {
    const watched = this.watch(live);
    return (watched.looking ??= this.lookAt(live, watched)
      .catch((err: unknown) => {
        if (!(err instanceof Outage)) this.services.log.error({ err, rig: live.rig.id }, 'Work was not looked for');
      })
      .finally(() => {
        watched.looking = undefined;
        this.lookLater(live, watched);
      }));
  }

  stop(): void {
    this.stopped = true;
    for (const { cancelNext } of this.watched.values()) cancelNext?.();
  }

  /** Neither a jump of the clock nor a sleep of the host adds to it. */
  private awakeMs(): number {
    const { clock } = this.services;
    return clock.uptime() - clock.jumps().sleptMs;
  }

  private watch(live: LiveRig): Watched {
    const known = this.watched.get(live);
    if (known) return known;
    const now = this.awakeMs();
    const watched = { lookedAt: live.rig.openedAt < this.startedAt ? null : now, workedAt: now, gateBytes: 0 };
    this.watched.set(live, watched);
    this.lookLater(live, watched);
    void live.gone.then(() => {
      this.watched.get(live)?.cancelNext?.();
      this.watched.delete(live);
    });
    return watched;
  }

  private lookLater(live: LiveRig, watched: Watched): void {
    watched.cancelNext?.();
    if (this.stopped || live.ending.aborted) return;
    const { least, most } = LOOK_EVERY_MS;
    const waitMs = Math.min(most, Math.max(least, live.rig.spec.idle_ms / LOOKS_PER_IDLE_TIME));
    watched.cancelNext = this.services.clock.after(waitMs, () => void this.look(live));
  }

  private async lookAt(live: LiveRig, watched: Watched): Promise<void> {
    if (live.rig.state !== 'ready' || live.mailbox.lost) return;
    const before = watched.lookedAt;
    const began = this.awakeMs();
    const work = (await this.workInGuest(live)) ?? this.workAtGate(live, watched, began - (before ?? watched.workedAt));
    watched.gateBytes = live.network?.gateBytes() ?? 0;
    watched.lookedAt = began;
    if (work) watched.workedAt = this.awakeMs();
    // Most looks find nothing new, and those need not wait for the store.
    if (this.stopped || Boolean(work) === Boolean(live.rig.busy)) return;
    await live.mailbox.amend((rig, now) => {
      const awake = this.awakeMs();
      const sinceLookMs = before === null ? null : awake - before;
      return decideWork(rig, { work, sinceLookMs, sinceWorkMs: awake - watched.workedAt }, now);
    });
  }

  private async workInGuest(live: LiveRig): Promise<Work | null> {
    using patience = new AbortScope(live.ending);
    patience.defer(this.services.clock.after(ANSWER_MS, () => patience.abort(new Error('The guest did not answer.'))));
    return await live.probeWork(patience.signal);
  }

  private workAtGate(live: LiveRig, { gateBytes }: Watched, overMs: number): Work | null {
    const bytes = (live.network?.gateBytes() ?? 0) - gateBytes;
    return bytes >= Math.max(TRAFFIC.leastBytes, (TRAFFIC.bytesPerSecond * overMs) / 1000) ? 'network' : null;
  }
}
