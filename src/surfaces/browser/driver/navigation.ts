import { Fault, orDialog } from '../fault.js';
import type { Session } from './session.js';
import { andLoad, andSettle } from './settle.js';
import type { Steps } from './steps.js';
import type { Tab } from './tab.js';
import { unlessGone, Visit } from './visit.js';

function tabNumbered({ tabs }: Session, number: number): Tab {
  const tab = tabs.find((each) => each.number === number);
  if (!tab) throw new Fault('no_tab');
  return tab;
}

function traverse(visit: Visit, delta: 1 | -1): Promise<void> {
  return andLoad(visit, async (page) => {
    if (!(await visit.engine.traverse(page, delta))) throw new Fault('no_history');
  });
}

/** Waits until the page has the viewport's size, and has laid itself out for it. */
async function resized(visit: Visit): Promise<void> {
  const { width, height } = visit.session.viewport;
  const fits = async (): Promise<boolean> => {
    const view = (await unlessGone(visit.call(visit.top, 'state')))?.view;
    return view?.width === width && view.height === height;
  };
  await orDialog(visit.until(fits, visit.paced(2000)));
}

type Names =
  | 'navigate'
  | 'back'
  | 'forward'
  | 'reload'
  | 'tabs'
  | 'tab_new'
  | 'tab_select'
  | 'tab_close'
  | 'dialog'
  | 'set_viewport';

export const navigationSteps: Steps<Names> = {
  navigate: ({ url, timeout_ms }, visit) => andLoad(visit, (page) => visit.engine.navigate(page, url), timeout_ms),
  back: (_input, visit) => traverse(visit, -1),
  forward: (_input, visit) => traverse(visit, 1),
  reload: (_input, visit) =>
    andLoad(visit, (page) =>
      visit.tab.lostUrl ? visit.engine.navigate(page, visit.tab.lostUrl) : visit.engine.reload(page),
    ),

  tabs: async (_input, { session }) => ({ tabs: await session.listTabs() }),
  async tab_new({ url }, { session, signal }) {
    const visit = new Visit(session, await session.openTab(), signal);
    if (url !== undefined) await andLoad(visit, (page) => visit.engine.navigate(page, url));
  },
  async tab_select({ tab: number }, { session, signal }) {
    const tab = tabNumbered(session, number);
    await session.select(tab);
    await resized(new Visit(session, tab, signal));
  },
  tab_close: ({ tab: number }, { session, tab }) =>
    session.closeTab(number === undefined ? tab : tabNumbered(session, number)),

  dialog: ({ accept, text }, visit) =>
    andSettle(visit, async () => {
      const { tab } = visit;
      const { dialog } = tab;
      if (!dialog) throw new Fault('no_dialog');
      await visit.engine.answer(tab.page, accept, text);
      // The page may have opened the next one by now.
      if (tab.dialog === dialog) tab.setDialog(undefined);
      return undefined;
    }),

  set_viewport: (size, visit, reader) =>
    andSettle(visit, async () => {
      await visit.session.resize(size);
      reader.still = undefined;
      await resized(visit);
      return undefined;
    }),
};
