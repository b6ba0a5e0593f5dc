import type { Session } from './session.js';
import type { Tab } from './tab.js';
import { Visit } from './visit.js';

const QUALITY = 80;

/** The active tab's picture, for all viewers. Nothing is drawn or encoded for it while there are none. */
export class LivePicture {
  /** It counts the changes. */
  version = 0;
  private readonly session: Session;
  private readonly viewers = new Set<() => void>();
  private readonly follow = (): void => this.watch(this.session.tabs.at(-1));
  private watched: { tab: Tab; size: string; stop(): void } | undefined;
  private offered: (() => string) | undefined;
  private current: Promise<Buffer> | undefined;
  private superseded = new AbortController();

  constructor(session: Session) {
    this.session = session;
  }

  /** Gives the function with which the viewer leaves. */
  join(changed: () => void): () => void {
    if (this.viewers.size === 0) this.session.events.on('change', this.follow);
    this.viewers.add(changed);
    this.follow();
    return () => {
      this.viewers.delete(changed);
      if (this.viewers.size > 0) return;
      this.session.events.off('change', this.follow);
      this.watch(undefined);
    };
  }

  /** The picture as it is now. A page that stands still gives one too. */
  take(): Promise<Buffer> {
    const capture = async (): Promise<string> => {
      if (this.offered) return this.offered();
      const tab = await this.session.ready();
      // Only a step may decide that a page has hung.
      const never = 2 ** 30;
      return new Visit(this.session, tab, this.superseded.signal).guard(
        (page) => this.session.engine.capture(page, { scale: 1, quality: QUALITY }),
        never,
      );
    };
    const taking = (this.current ??= capture().then((base64) => Buffer.from(base64, 'base64')));
    taking.catch(() => this.current === taking && (this.current = undefined));
    return taking;
  }

  private changed(take?: () => string): void {
    if (take) this.dropCapture();
    Object.assign(this, { offered: take, current: undefined, version: this.version + 1 });
    for (const viewer of this.viewers) viewer();
  }

  /** One that is under way may never end, and another picture has overtaken it. */
  private dropCapture(): void {
    this.superseded.abort();
    this.superseded = new AbortController();
  }

  private watch(tab: Tab | undefined): void {
    const size = JSON.stringify(this.session.viewport);
    if (this.watched?.tab === tab && this.watched?.size === size) return;
    this.watched?.stop();
    this.dropCapture();
    this.watched = tab && { tab, size, stop: this.session.engine.watch(tab.page, (take) => this.changed(take)) };
    this.changed();
  }
}
