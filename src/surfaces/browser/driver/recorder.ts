import { type Capture, nextPictureAt } from '../../shared/picture/capture-pace.js';
import { MAX_RECORDED_BYTES, PICTURE_CHANNEL } from '../../shared/picture/measures.js';
import { AbortScope, type LinkStream, unlessAborted } from '../../../plugin/guest-side.js';
import type { Frame, LivePicture } from './live-picture.js';
import type { Session } from './session.js';

const LOWER_QUALITIES = [30, 8, 1];
/** A caret has blinked again by then. */
const BLINK_MS = 1500;
const NEVER = Number.POSITIVE_INFINITY;

/**
 * The pictures of a recording, taken between steps. It watches the page only until it knows of a change, so that a busy
 * page and a running step pay for nothing but the pictures themselves.
 */
export class Recorder {
  private wake = (): void => {};
  /** Set while the last picture is what the page shows. */
  private stopWatching: (() => void) | undefined;
  private last: Capture = { at: -NEVER, tookMs: 0, bytes: 0, metStep: false };
  private stepAt = -NEVER;
  /** The last two that were sent, the newer first. */
  private sent: Buffer[] = [];
  /** The page has gone back by itself to the picture before the last. It is sent unless that is a caret's blinking. */
  private held: Buffer | undefined;
  private catchUps = 0;

  constructor(
    private readonly session: Session,
    private readonly picture: LivePicture,
    private readonly stream: LinkStream,
  ) {}

  /** It answers each message, once the picture of that moment has gone out. */
  async serve(): Promise<void> {
    const { events } = this.session;
    const wake = (): void => this.wake();
    const step = (): void => {
      this.stepAt = performance.now();
      this.outdate();
    };
    events.on('change', wake).on('input', wake).on('step', step);
    // It ends with the stream.
    this.run().catch(() => this.stream.close());
    try {
      for await (const _request of this.stream) {
        this.catchUps++;
        wake();
      }
    } finally {
      events.off('change', wake).off('input', wake).off('step', step);
      this.outdate();
    }
  }

  private async run(): Promise<never> {
    const { session, stream } = this;
    for (;;) {
      using scope = new AbortScope(stream.closed);
      const woken = new Promise<void>((resolve) => (this.wake = resolve));
      const { catchUps } = this;
      const waitMs = this.dueAt() - performance.now();
      if (catchUps === 0 && waitMs > 0) {
        if (waitMs !== NEVER) scope.abortAfter(waitMs, () => undefined);
        await unlessAborted(woken, scope.signal).catch(() => stream.closed.throwIfAborted());
        continue;
      }
      const isUsed = (session.usedAt ?? -NEVER) > this.last.at;
      const jpeg = this.stopWatching ? this.held : await this.capture();
      const mayBlink = !isUsed && catchUps === 0 && jpeg !== this.held && this.sent[1] && jpeg?.equals(this.sent[1]);
      this.held = mayBlink ? jpeg : undefined;
      if (jpeg && !mayBlink) await this.send(jpeg);
      this.catchUps -= catchUps;
      for (let left = catchUps; left > 0; left--) await stream.sendMessage({ type: 'caught_up' });
    }
  }

  private dueAt(): number {
    const { shown, usedAt, busySteps, pace } = this.session;
    if (this.stopWatching) return this.held ? this.last.at + BLINK_MS * pace : NEVER;
    if (!shown || usedAt === undefined || busySteps > 0) return NEVER;
    return nextPictureAt(this.last, { at: usedAt, stepAt: this.stepAt }, pace);
  }

  private outdate(): void {
    const stop = this.stopWatching;
    this.stopWatching = undefined;
    stop?.();
    this.wake();
  }

  /** A browser that no one has used has only a blank page to show. */
  private async capture(): Promise<Buffer | undefined> {
    const { session, picture, stream } = this;
    if (!session.shown || session.usedAt === undefined) return undefined;
    const at = performance.now();
    const leave = picture.join(() => this.outdate());
    // A page that is being replaced has none for now, and is tried again.
    const frame = await unlessAborted(this.smallFrame(), stream.closed).catch(() => undefined);
    const metStep = this.stepAt > at;
    this.last = { at, tookMs: performance.now() - at, bytes: frame?.jpeg.length ?? 0, metStep };
    if (frame?.version === picture.version && !metStep) this.stopWatching = leave;
    else leave();
    return frame?.jpeg;
  }

  private async smallFrame(): Promise<Frame | undefined> {
    let { jpeg, version } = await this.picture.take();
    for (const quality of LOWER_QUALITIES) {
      if (jpeg.length > MAX_RECORDED_BYTES) jpeg = await this.picture.draw(quality, this.stream.closed);
    }
    return jpeg.length > MAX_RECORDED_BYTES ? undefined : { jpeg, version };
  }

  private async send(jpeg: Buffer): Promise<void> {
    if (this.sent[0]?.equals(jpeg)) return;
    this.sent = [jpeg, ...this.sent.slice(0, 1)];
    await this.stream.send(jpeg, PICTURE_CHANNEL);
    await this.stream.sendMessage({ type: 'picture' });
  }
}
