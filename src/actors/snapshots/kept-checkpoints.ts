import { SERVER } from '../../protocol/principal.js';
import type { Expiry } from '../host/expiry.js';
import type { KeptCheckpoint } from './heritage.js';
import type { Clock, Log } from '../host/machine.js';
import type { Workspaces } from '../workspace/workspaces.js';

const RETRY_MS = 60_000;
/** A delay stands still while the host sleeps. */
const LONGEST_WAIT_MS = 3_600_000;

/** The checkpoints that outlast their rigs, until they expire. */
export class KeptCheckpoints {
  private readonly workspaces: Workspaces;
  private readonly services: { clock: Clock; log: Log; expiry: Expiry };
  private readonly onRelease: () => Promise<void>;
  private cancel: (() => void) | undefined;
  private reviewing: Promise<void> = Promise.resolve();
  private stopped = false;

  constructor(workspaces: Workspaces, services: KeptCheckpoints['services'], onRelease: () => Promise<void>) {
    this.workspaces = workspaces;
    this.services = services;
    this.onRelease = onRelease;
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
    for (const { workspace, conversation, checkpoint_id, name } of (await this.recorded()).filter((each) =>
      this.hasExpired(each),
    )) {
      // It may have been kept anew meanwhile.
      const isIt = (each: KeptCheckpoint): boolean => each.checkpoint_id === checkpoint_id && this.hasExpired(each);
      const event = { type: 'CheckpointReleased', data: { checkpoint_id, name, reason: 'expired' } } as const;
      await this.workspaces.change(
        SERVER,
        workspace,
        ({ kept }) => (kept.some(isIt) ? event : undefined),
        conversation,
      );
    }
    await this.onRelease();
    return Math.min(...(await this.recorded()).map((each) => this.leftMs(each)));
  }
}
