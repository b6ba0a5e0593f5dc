import type { Size } from '../../shared/picture/measures.js';
import { orDialog } from '../fault.js';
import type { Point } from '../page-api.js';
import type { News } from '../replies.js';
import type { Doc } from './documents.js';
import { downloadsNow } from './downloads.js';
import { changesBetween, type Outline, outlineOf } from './outlines.js';
import type { Session } from './session.js';
import type { Tab } from './tab.js';
import { Visit } from './visit.js';

const TOLD_ERRORS = 5;
const ERROR_CHARS = 300;

/** How the pixels of a picture lie on the page. */
interface StillGeometry extends Size {
  scale: number;
  viewport: Size;
  /** Where it starts in the document, unless it shows the viewport. */
  part?: Point & { doc: Doc };
}

/** What one caller has been told, so that a reply can hold only the rest. */
export class Reader {
  still: StillGeometry | undefined;
  /** False while it may only observe. */
  mayScroll = true;
  readonly outlines = new WeakMap<Tab, Outline>();
  private tabs: Set<number>;
  private downloads = new Set<string>();
  private journal: number;
  private mishaps: number;
  private place = '';

  constructor(private readonly session: Session) {
    this.tabs = new Set(session.tabs.map(({ number }) => number));
    this.journal = session.journal.last;
    this.mishaps = session.mishaps.length;
  }

  /** An error has told of them. */
  skipMishaps(): void {
    this.mishaps = this.session.mishaps.length;
  }

  /** With `looks`, it reads the page too. */
  async news(looks: boolean, signal: AbortSignal): Promise<News> {
    const { session } = this;
    const tab = await session.ready();
    let changes: News['changes'];
    if (looks) {
      const visit = new Visit(session, tab, signal);
      await orDialog(
        visit
          .retry(() => outlineOf(visit))
          .then((outline) => {
            changes = changesBetween(this.outlines.get(tab), outline);
            this.outlines.set(tab, outline);
          }),
      );
    }
    const [page, ...new_tabs] = await Promise.all(
      [tab, ...session.tabs.filter(({ number }) => !this.tabs.has(number))].map((each) => session.describe(each)),
    );
    const numbers = new Set(session.tabs.map(({ number }) => number));
    const downloads = downloadsNow();
    const errors = session.journal.console.filter(({ number, level }) => number > this.journal && level === 'error');
    const lines = [...new Set(errors.map(({ text }) => `error: ${text.slice(0, ERROR_CHARS)}`))];
    const place = JSON.stringify([tab.number, tab.url, tab.loads]);
    const news: News = {
      page: page as News['page'],
      moved: place !== this.place,
      status: session.journal.statusOf(tab.number, tab.url),
      loading: tab.phase !== 'idle' && !tab.dialog,
      failure: place === this.place ? undefined : tab.failure,
      changes,
      dialog: tab.dialog,
      new_tabs,
      closed_tabs: [...this.tabs].filter((number) => !numbers.has(number)),
      downloads: downloads.filter(({ stamp }) => !this.downloads.has(stamp)).slice(-20),
      console_errors: lines.slice(0, TOLD_ERRORS),
      more_errors: Math.max(0, lines.length - TOLD_ERRORS),
      mishaps: [...new Set(session.mishaps.slice(this.mishaps))],
    };
    Object.assign(this, { place, tabs: numbers, journal: session.journal.last, mishaps: session.mishaps.length });
    this.downloads = new Set(downloads.map(({ stamp }) => stamp));
    return news;
  }
}
