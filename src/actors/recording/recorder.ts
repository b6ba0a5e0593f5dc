import pLimit from 'p-limit';
import { AppendConflict, Outage } from '../../events/store/store.js';
import type { Guest } from '../../plugin/guest.js';
import type { RecordingFeed } from '../../plugin/recording.js';
import type { Surface } from '../../plugin/surface.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { LIMITS } from '../../protocol/limits.js';
import type { DraftStretch, RecordedEntry } from '../../protocol/recording.js';
import type { Clock } from '../host/clock.js';
import type { Log } from '../host/log.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { RecordingArchive } from './recording-archive.js';
import { sizeOf, Tape } from './tape.js';

/** A server that is killed loses this much of each recording. */
export const STRETCH_MS = 5000;
/** In an outage, this many stretches (two minutes) wait in memory. */
const UNSTORED_STRETCHES = 24;
const RESTART_MS = 2000;
/** A close or a pause waits for the last picture for this share of the guest's reply timeout. */
const CATCH_UP_SHARE = 1 / 20;

interface Services {
  archive: RecordingArchive;
  surface: Pick<Surface, 'record'>;
  clock: Clock;
  log: Log;
}

/** Records one rig. No action waits for it: entries gather in memory, and are stored every few seconds. */
export class Recorder {
  readonly tape: Tape;
  /** How often the recording has been paused or resumed. */
  changes = 0;
  private readonly inTurn = pLimit(1);
  private readonly followers = new Set<(entry: RecordedEntry) => void>();
  private unstored: DraftStretch[] = [];
  private guest: Guest | undefined;
  private feed: { running: RecordingFeed; stop: AbortController } | undefined;
  private cancelStore: (() => void) | undefined;
  private ended = false;
  private isResumed = false;

  constructor(
    private readonly mailbox: Mailbox,
    private readonly services: Services,
  ) {
    const onEntry = (entry: RecordedEntry): void => {
      this.storeSoon();
      for (const follower of this.followers) follower(entry);
    };
    this.tape = new Tape(services.clock, onEntry, () => services.archive.masks.mostWords(mailbox.rig.workspace));
    mailbox.onChange(() => this.reconcile());
  }

  /** Starts, or goes on from where an earlier server left off, or goes on with another machine. */
  async attach(guest: Guest): Promise<void> {
    if (!this.isResumed) await this.resume();
    this.isResumed = true;
    this.stopFeed();
    this.guest = guest;
    this.reconcile();
  }

  /** For a rig that hibernates. */
  detach(): Promise<void> {
    this.guest = undefined;
    this.reconcile();
    return this.store({ isLast: true });
  }

  /** Gets what the guest shows now, unless it is frozen or slow to say. */
  async catchUp(): Promise<void> {
    const { feed, guest } = this;
    if (!feed || !guest) return;
    using scope = new AbortScope(feed.stop.signal).abortAfter(guest.replyTimeoutMs * CATCH_UP_SHARE, () => undefined);
    // The recording then ends a moment early.
    await unlessAborted(feed.running.catchUp(scope.signal), scope.signal).catch(() => {});
  }

  /** Stores the entries so far. In an outage they wait; after any other failure they are lost, and the rig goes on. */
  store({ isLast = this.ended } = {}): Promise<void> {
    const { archive, log } = this.services;
    return this.inTurn(async () => {
      this.cancelStore?.();
      this.cancelStore = undefined;
      const { rig, epoch } = this.mailbox;
      const cut = this.tape.cut({ isLast });
      const stretches = [...this.unstored.splice(0), ...(cut ? [cut] : [])].slice(-UNSTORED_STRETCHES);
      try {
        for (let [next] = stretches; next && !this.mailbox.lost; [next] = stretches) {
          if ((await archive.add(rig, epoch, next)).full) return this.end();
          stretches.shift();
        }
      } catch (err) {
        if (err instanceof Outage && !this.ended) {
          this.unstored = stretches;
          this.storeSoon();
        } else if (!(err instanceof AppendConflict))
          log.error({ err, rig: rig.id }, 'A few seconds of a recording could not be stored');
      }
    });
  }

  /** Records nothing more. The entries so far still have to be stored. */
  end(): void {
    this.ended = true;
    this.reconcile();
  }

  /** The commands and results as they come, after what is shown so far. A slow reader skips ahead. */
  async *follow(signal: AbortSignal): AsyncGenerator<RecordedEntry[]> {
    const wanted = (entry: RecordedEntry): boolean =>
      entry.kind === 'result' || (entry.kind !== 'picture' && !entry.track.startsWith('pty:'));
    const shown = (): RecordedEntry[] => this.tape.screens.entries().filter(wanted);
    let waiting = shown();
    let size = 0;
    let wake = (): void => {};
    const follower = (entry: RecordedEntry): void => {
      if (!wanted(entry)) return;
      waiting.push(entry);
      if ((size += sizeOf(entry)) > LIMITS.socketFrameBytes) {
        waiting = shown();
        size = 0;
      }
      wake();
    };
    this.followers.add(follower);
    try {
      for (;;) {
        size = 0;
        yield waiting.splice(0);
        if (waiting.length === 0) await unlessAborted(new Promise<void>((resolve) => (wake = resolve)), signal);
      }
    } finally {
      this.followers.delete(follower);
    }
  }

  private storeSoon(): void {
    const { clock } = this.services;
    this.cancelStore ??= clock.after(STRETCH_MS, () => void this.store());
  }

  private async resume(): Promise<void> {
    const { archive, log } = this.services;
    const { id } = this.mailbox.rig;
    const last = await archive.last(id);
    const stretch =
      last &&
      (await archive.read(last.data).catch((err: unknown) => log.error({ err, rig: id }, 'A blob could not be read')));
    if (typeof stretch === 'object') this.tape.resumeAfter(stretch);
    this.ended ||= last?.data.full ?? false;
  }

  private reconcile(): void {
    const { spec, recordingPaused, state } = this.mailbox.rig;
    const running = spec.recorded && !recordingPaused && !this.ended && this.guest !== undefined;
    if (running !== this.tape.running) this.changes++;
    this.tape.running = running;
    if (running && state === 'ready') this.feed ??= this.startFeed();
    // A rig that is closing has its last picture still to give.
    if (running && state !== 'parked') return;
    this.stopFeed();
  }

  private stopFeed(): void {
    this.feed?.stop.abort();
    this.feed = undefined;
  }

  private startFeed(): Recorder['feed'] {
    const { surface, clock } = this.services;
    const stop = new AbortController();
    const running = this.guest && surface.record?.({ guest: this.guest, recording: this.tape, signal: stop.signal });
    // A broken feed is started again and not reported, since the rig reports a lost machine, and an action a lost
    // browser.
    void Promise.allSettled([running?.ended]).then(() => {
      if (!running || stop.signal.aborted) return;
      const cancel = clock.after(RESTART_MS, () => {
        stop.abort();
        this.feed = undefined;
        this.reconcile();
      });
      stop.signal.addEventListener('abort', cancel);
    });
    return running && { running, stop };
  }
}
