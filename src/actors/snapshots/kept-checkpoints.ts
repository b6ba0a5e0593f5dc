import { SERVER } from '../../protocol/principal.js';
import type { Clock } from '../host/clock.js';
import type { Expiry } from '../host/expiry.js';
import type { Log } from '../host/log.js';
import { Recurring } from '../host/recurring.js';
import type { Workspaces } from '../workspace/workspaces.js';
import type { KeptCheckpoint } from './evolve.js';
import type { Snapshots } from './snapshots.js';

/** The checkpoints that outlast their rigs, until they expire. */
export class KeptCheckpoints {
  /** Releases the checkpoints that have expired, and waits for the next. */
  readonly expiring: Recurring;

  constructor(
    private readonly workspaces: Workspaces,
    private readonly services: { clock: Clock; log: Log; expiry: Expiry },
    private readonly snapshots: Snapshots,
  ) {
    this.expiring = new Recurring(services, 'Expired checkpoints could not be released', () => this.releaseExpired());
  }

  async all(): Promise<KeptCheckpoint[]> {
    return (await this.recorded()).filter((each) => this.leftMs(each) > 0);
  }

  private leftMs({ made_at, expires_at }: KeptCheckpoint): number {
    return this.services.expiry.leftMs(Date.parse(made_at), Date.parse(expires_at));
  }

  private async recorded(): Promise<KeptCheckpoint[]> {
    return (await this.workspaces.all()).flatMap(({ kept }) => kept);
  }

  /** Returns the time until the next checkpoint expires. */
  private async releaseExpired(): Promise<number> {
    for (const kept of (await this.recorded()).filter((each) => this.leftMs(each) <= 0)) {
      const { checkpoint_id: id, expires_at: expiresAt } = kept;
      await this.workspaces.send(SERVER, kept, { type: 'ExpireCheckpoint', id, expiresAt });
    }
    await this.snapshots.sweep();
    return Math.min(...(await this.recorded()).map((each) => this.leftMs(each)));
  }
}
