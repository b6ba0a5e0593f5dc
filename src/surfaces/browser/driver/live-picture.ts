import { setTimeout as sleep } from 'node:timers/promises';
import { AbortScope, unlessAborted } from '../../../plugin/guest-side.js';
import { Fault } from '../fault.js';
import type { Session } from './session.js';
import type { Tab } from './tab.js';

const QUALITY = 80;
/** How long an engine that offers pictures has for its first, and any engine for one under a dialog. */
const PROMPT_MS = 1000;
/** What was asked of a page on its way out may never be answered. */
const ANSWER_MS = 10_000;

export interface Frame {
  jpeg: Buffer;
  /** It shows all changes up to this one. */
  version: number;
}

/** The active tab's picture, for all viewers and the recording. Nothing is drawn or encoded while none has joined. */
export class LivePicture {
  /** It counts the changes. */
  version = 0;
  private readonly members = new Set<() => void>();
  private readonly follow = (): void => this.watch(this.session.shown);
  private watched: { tab: Tab; size: string; isNew: boolean; stop(): void } | undefined;
  private offered: (() => string) | undefined;
  private current: Promise<Frame> | undefined;
  private last: { tab: Tab; loads: number; jpeg: Buffer } | undefined;
  private superseded = new AbortController();

  constructor(private readonly session: Session) {}

  /** Gives the function with which the member leaves. */
  join(changed: () => void): () => void {
    if (this.members.size === 0) this.session.events.on('change', this.follow);
    this.members.add(changed);
    this.follow();
    return () => {
      this.members.delete(changed);
      if (this.members.size > 0) return;
      this.session.events.off('change', this.follow);
      this.watch(undefined);
    };
  }

  /** The picture as it is now. A page that stands still gives one too. */
  take(): Promise<Frame> {
    const taking = (this.current ??= this.newFrame());
    taking.catch(() => this.current === taking && (this.current = undefined));
    return taking;
  }

  /** A page that does not answer is left alone, since only a step may decide that one has hung. */
  async draw(quality: number, signal: AbortSignal): Promise<Buffer> {
    const { session } = this;
    const tab = this.watched?.tab;
    if (!tab) throw new Fault('tab_closed');
    using scope = new AbortScope(signal, tab.replaced, tab.dialog ? undefined : tab.blocked);
    scope.abortAfter((tab.dialog ? PROMPT_MS : ANSWER_MS) * session.pace, () => new Fault('failed'));
    const drawing = session.engine.capture(tab.page, { scale: 1, quality });
    return Buffer.from(await unlessAborted(drawing, scope.signal), 'base64');
  }

  private async newFrame(): Promise<Frame> {
    const { version, watched, offered, last, session } = this;
    if (!watched) throw new Fault('tab_closed');
    const { tab } = watched;
    const { signal } = this.superseded;
    try {
      if (!offered && watched.isNew) await sleep(PROMPT_MS * session.pace, undefined, { signal });
      const jpeg = offered ? Buffer.from(offered(), 'base64') : await this.draw(QUALITY, signal);
      this.last = { tab, loads: tab.loads, jpeg };
      return { jpeg, version };
    } catch (error) {
      if (signal.aborted) return this.take();
      if (tab.dialog && last?.tab === tab && last.loads === tab.loads) return { jpeg: last.jpeg, version };
      throw error;
    }
  }

  private changed(take?: () => string): void {
    if (take) this.dropCapture();
    if (take && this.watched) this.watched.isNew = false;
    Object.assign(this, { offered: take, current: undefined, version: this.version + 1 });
    for (const member of this.members) member();
  }

  /** One that is under way may never end, and another picture has overtaken it. */
  private dropCapture(): void {
    this.superseded.abort();
    this.superseded = new AbortController();
  }

  private watch(tab: Tab | undefined): void {
    const { session } = this;
    const size = JSON.stringify(session.viewport);
    if (this.watched?.tab === tab && this.watched?.size === size) return;
    this.watched?.stop();
    this.dropCapture();
    this.watched = tab && {
      tab,
      size,
      isNew: session.engine.offersPictures ?? false,
      stop: session.engine.watch(tab.page, (take) => this.changed(take)),
    };
    this.changed();
  }
}
