import { SERVER } from '../protocol/principal.js';
import type { Kept } from './heritage.js';
import type { Clock, Log } from './ports.js';
import type { Workspaces } from './workspaces.js';

const RETRY_MS = 60_000;

/** The checkpoints that outlast their rigs, until they expire. */
export class KeptCheckpoints {
  private readonly workspaces: Workspaces;
  private readonly services: { clock: Clock; log: Log };
  private readonly onRelease: () => Promise<void>;
  private cancel: (() => void) | undefined;
  private reviewing: Promise<void> = Promise.resolve();
  private stopped = false;

  constructor(workspaces: Workspaces, services: KeptCheckpoints['services'], onRelease: () => Promise<void>) {
    this.workspaces = workspaces;
    this.services = services;
    this.onRelease = onRelease;
  }

  async all(): Promise<Kept[]> {
    return (await this.recorded()).filter((each) => !this.hasExpired(each));
  }

  /** Releases those that have expired, and waits for the next. It never rejects. */
  review(): Promise<void> {
    const { clock, log } = this.services;
    const again = (at: number): void => {
      this.cancel?.();
      this.cancel = this.stopped || !Number.isFinite(at) ? undefined : clock.at(at, () => void this.review());
    };
    return (this.reviewing = this.reviewing
      .then(() => this.release())
      .then(again, (err: unknown) => {
        log.error({ err }, 'Expired checkpoints could not be released');
        again(clock.now() + RETRY_MS);
      }));
  }

  stop(): Promise<void> {
    this.stopped = true;
    this.cancel?.();
    return this.reviewing;
  }

  private hasExpired({ expires_at }: Kept): boolean {
    return Date.parse(expires_at) <= this.services.clock.now();
  }

  private async recorded(): Promise<Kept[]> {
    return (await this.workspaces.all()).flatMap(({ kept }) => kept);
  }

  /** Gives the next expiry. */
  private async release(): Promise<number> {
    for (const { workspace, conversation, checkpoint_id, name } of (await this.recorded()).filter((each) =>
      this.hasExpired(each),
    )) {
      // It may have been kept anew meanwhile.
      const isIt = (each: Kept): boolean => each.checkpoint_id === checkpoint_id && this.hasExpired(each);
      const event = { type: 'CheckpointReleased', data: { checkpoint_id, name, reason: 'expired' } } as const;
      await this.workspaces.change(
        SERVER,
        workspace,
        ({ kept }) => (kept.some(isIt) ? event : undefined),
        conversation,
      );
    }
    await this.onRelease();
    return Math.min(...(await this.recorded()).map(({ expires_at }) => Date.parse(expires_at)));
  }
}
