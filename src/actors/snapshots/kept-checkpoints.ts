import { SERVER } from '../../protocol/principal.js';
import type { Clock } from '../host/clock.js';
import type { Expiry } from '../host/expiry.js';
import type { Log } from '../host/log.js';
import type { Workspaces } from '../workspace/workspaces.js';
import type { KeptCheckpoint } from './evolve.js';
import type { Snapshots } from './snapshots.js';

const RETRY_MS = 60_000;
/** A delay stands still while the host sleeps. */
const LONGEST_WAIT_MS = 3_600_000;

/** The checkpoints that outlast their rigs, until they expire. */
export class KeptCheckpoints {
  private readonly workspaces: Workspaces;
  private readonly services: { clock: Clock; log: Log; expiry: Expiry };
  private readonly snapshots: Snapshots;
  private cancel: (() => void) | undefined;
  private reviewing: Promise<void> = Promise.resolve();
  private stopped = false;

  constructor(workspaces: Workspaces, services: KeptCheckpoints['services'], snapshots: Snapshots) {
    this.workspaces = workspaces;
    this.services = services;
    this.snapshots = snapshots;
  }

  async all(): Promise<KeptCheckpoint[]> {
    return (await this.recorded()).filter((each) => !this.hasExpired(each));
  }

  /** Releases those that have expired, and waits for the next. It never rejects. */
  review(): Promise<void> {
    const { clock, log } = this.services;
    const again = (ms: number): void => {
      this.cancel?.();
      if (this.stopped || !Number.isFinite(ms)) return;
      this.cancel = clock.after(Math.min(Math.max(0, ms), LONGEST_WAIT_MS), () => void this.review());
    };
    return (this.reviewing = this.reviewing
      .then(() => this.release())
      .then(again, (err: unknown) => {
        log.error({ err }, 'Expired checkpoints could not be released');
        again(RETRY_MS);
      }));
  }

  stop(): Promise<void> {
    this.stopped = true;
    this.cancel?.();
    return this.reviewing;
  }

  private leftMs({ made_at, expires_at }: KeptCheckpoint): number {
    return this.services.expiry.leftMs(Date.parse(made_at), Date.parse(expires_at));
  }

  private hasExpired(kept: KeptCheckpoint): boolean {
    return this.leftMs(kept) <= 0;
  }

  private async recorded(): Promise<KeptCheckpoint[]> {
    return (await this.workspaces.all()).flatMap(({ kept }) => kept);
  }

  /** Gives the time until the next expires. */
  private async release(): Promise<number> {
    for (const kept of (await this.recorded()).filter((each) => this.hasExpired(each))) {
      const { checkpoint_id: id, expires_at: expiresAt } = kept;
      await this.workspaces.send(SERVER, kept, { type: 'ExpireCheckpoint', id, expiresAt });
    }
    await this.snapshots.sweep();
    return Math.min(...(await this.recorded()).map((each) => this.leftMs(each)));
  }
}
