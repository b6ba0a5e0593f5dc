import { EventEmitter } from 'node:events';
import { Outage } from '../../events/store/store.js';
import { messageOf } from '../../protocol/errors.js';
import type { Log } from '../host/log.js';
import type { Heartbeat, ClusterHost, HostCard, Roster } from './roster.js';

/** After an outage each host has one lease period to send a heartbeat, so it retries quickly. */
const RETRY_MS = 250;

/** Renews this host's lease by heartbeats, and keeps what the last one said of the other hosts. */
export class HostLease {
  readonly id: string;
  readonly isShared: boolean;
  /** Why the last beat failed, if it did. */
  trouble: string | undefined;
  private readonly beats = new EventEmitter().setMaxListeners(0);
  private known: readonly ClusterHost[] = [];
  private timer: NodeJS.Timeout | undefined;
  private beating: Promise<void> = Promise.resolve();
  private stopped = false;

  constructor(
    private readonly roster: Roster,
    readonly card: HostCard,
    private readonly log: Log,
  ) {
    this.id = roster.id;
    this.isShared = roster.isShared;
  }

  /** As of the last beat. */
  get members(): readonly ClusterHost[] {
    return this.known;
  }

  async join(): Promise<void> {
    await this.roster.join(this.card);
    await this.refresh();
    this.schedule();
  }

  async refresh(): Promise<readonly ClusterHost[]> {
    // A server that has been replaced still relays, without its database.
    if (this.stopped) return this.known;
    return (this.known = await this.roster.members());
  }

  /** Asks the database unless the last beat had that host as up. */
  async find(id: string): Promise<ClusterHost | undefined> {
    const isIt = (each: ClusterHost): boolean => each.id === id;
    return this.known.find((each) => isIt(each) && each.state === 'up') ?? (await this.refresh()).find(isIt);
  }

  holds(duty: string): Promise<boolean> {
    return this.roster.holds(duty);
  }

  /** After a heartbeat that failed, the listener gets undefined. */
  onHeartbeat(listener: (beat: Heartbeat | undefined) => void): () => void {
    this.beats.on('beat', listener);
    return () => this.beats.off('beat', listener);
  }

  /** The lease runs on, for the next server of this home. */
  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.beating;
  }

  /** If the database is not told, the others find out when the lease has run out. */
  async leave(): Promise<void> {
    await this.stop();
    await this.roster
      .leave()
      .catch((err: unknown) => this.log.error({ err }, 'The other hosts were not told of the stop'));
  }

  /** This uses a timer and not the wall clock, since a clock that is set back would stop the heartbeats. */
  private schedule(): void {
    const { beatMs } = this.roster;
    if (beatMs === undefined || this.stopped) return;
    this.timer = setTimeout(
      () => {
        this.beating = this.beat().finally(() => this.schedule());
      },
      this.trouble === undefined ? beatMs : Math.min(beatMs, RETRY_MS),
    ).unref();
  }

  private async beat(): Promise<void> {
    let beat: Heartbeat | undefined;
    try {
      beat = await this.roster.beat(this.trouble === undefined);
      this.known = beat.members;
      this.trouble = undefined;
    } catch (err) {
      if (this.trouble === undefined || !(err instanceof Outage))
        this.log.error({ err }, "This host's lease was not renewed");
      this.trouble = messageOf(err);
    }
    if (!this.stopped) this.beats.emit('beat', beat);
  }
}
