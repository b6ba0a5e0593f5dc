import { AbortScope } from '../../../plugin/guest-side.js';
import type { Choice, Point } from '../page-api.js';
import type { Doc } from './documents.js';
import type { Session } from './session.js';
import { elementAt, focusOf } from './targets.js';
import { Visit } from './visit.js';

/** Well under the time after which a visit takes a page for hung. */
const LOOK_MS = 3000;

/** The `<select>` that one viewer has opened. No picture shows its pop-up, so the viewer draws its own. */
export class DropDown {
  private open: { doc: Doc; loads: number; options: Choice[] } | undefined;
  private looking: AbortScope | undefined;

  constructor(
    private readonly session: Session,
    private readonly changed: () => void,
  ) {}

  get choices(): { options: Choice[] } | null {
    const { open } = this;
    const tab = this.session.shown;
    if (open && (open.doc.tab !== tab || tab.loads !== open.loads || tab.dialog)) this.open = undefined;
    return this.open ? { options: this.open.options } : null;
  }

  /** Finds out whether a click at that point, or else a key, has opened one. No input waits for this. */
  async look(point?: Point): Promise<void> {
    const { session } = this;
    const tab = session.shown;
    this.close();
    if (!tab) return;
    using scope = (this.looking = new AbortScope()).abortAfter(LOOK_MS * session.pace, () => new Error('Too late.'));
    const visit = new Visit(session, tab, scope.signal);
    try {
      await visit.guard(async () => visit.engine.caughtUp?.());
      const { doc, ref } = await (point ? elementAt(visit, point) : focusOf(visit));
      const list = await visit.call(doc, 'openedList', ref);
      if (!list) return;
      if (list.isUp) await visit.guard(async (page) => visit.engine.closePopUp?.(page));
      this.open = { doc, loads: tab.loads, options: list.options };
      this.changed();
    } catch {
      // The page is busy or leaving, or more input has come.
    }
  }

  async choose(visit: Visit, index: number): Promise<void> {
    const doc = this.choices && this.open?.doc;
    this.close();
    if (doc) await visit.call(doc, 'pick', index);
  }

  close(): void {
    this.looking?.abort(new Error('The list is closed.'));
    if (!this.open) return;
    this.open = undefined;
    this.changed();
  }
}
