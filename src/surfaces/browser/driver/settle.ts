import { downloadsNow } from './downloads.js';
import type { Place } from './documents.js';
import { Fault, isFault, orDialog } from '../fault.js';
import { unlessGone, Visit } from './visit.js';

/** MCP clients commonly give up after 60 s, so emulation does not stretch this one. */
const LOAD_MS = 45_000;
/** How long a page that can be read already may take over its pictures and scripts. */
const TRIMMINGS_MS = 3000;
const REQUESTS_MS = 2000;
const QUIET_MS = 500;
const START_MS = 1000;

/** Waits until a load that has begun is over, or has gone far enough. */
export async function arrive(visit: Visit, ms = LOAD_MS): Promise<void> {
  const { tab } = visit;
  const end = performance.now() + ms;
  const left = (): number => Math.max(0, end - performance.now());
  const isIdle = (): boolean => tab.phase === 'idle';
  while (!isIdle()) {
    if (!(await visit.until(() => tab.phase !== 'asked', left()))) throw await visit.giveUp();
    if (await visit.until(isIdle, Math.min(left(), visit.paced(TRIMMINGS_MS)))) return;
    if (tab.phase === 'arriving' && (left() === 0 || (await unlessGone(visit.call(visit.top, 'state')))?.parsed))
      return;
  }
}

async function calm(visit: Visit, place: Place, since: number, loads: number, ms?: number): Promise<void> {
  const { session, tab } = visit;
  const tabs = session.tabs.length;
  const downloads = downloadsNow().length;
  const quiet = async (where: Place): Promise<'load' | 'tab' | undefined> =>
    tab.phase === 'asked'
      ? undefined
      : unlessGone(
          visit.call({ ...visit.top, frame: where.frame, owner: where.owner }, 'quiet', visit.paced(QUIET_MS)),
        );
  const leadsTo = await quiet(place);
  // A frame's own load is seen by its request.
  const begun = (): boolean =>
    tab.loads > loads || session.tabs.at(-1) !== tab || session.tabs.length > tabs || downloadsNow().length > downloads;
  if (leadsTo)
    await visit.until(
      () => begun() || (leadsTo === 'load' && session.journal.since(tab.number, since).length > 0),
      visit.paced(START_MS),
    );

  const requests = () => session.journal.since(tab.number, since);
  for (let round = 0, seen = 0; round < 3 && session.tabs.at(-1) === tab; round++) {
    const loading = tab.loads > loads;
    if (loading) await arrive(visit, ms);
    loads = tab.loads;
    if (!loading && requests().length === seen) return;
    // A stream of events or a long poll never ends.
    const ended = await visit.until(
      () => tab.phase === 'asked' || requests().every((each) => each.ended),
      visit.paced(REQUESTS_MS),
    );
    seen = requests().length;
    await quiet(visit.top);
    if (!ended && tab.loads === loads) return;
  }
}

/** Does something to a page, and waits for what that sets off: changes, requests, a load, a new tab. */
export async function andSettle(visit: Visit, work: () => Promise<Place | undefined>, ms?: number): Promise<void> {
  const { session, tab } = visit;
  const since = session.journal.last;
  const loads = tab.loads;
  const place = await work();
  await orDialog(
    visit.guard(async () => visit.engine.caughtUp?.()).then(() => calm(visit, place ?? visit.top, since, loads, ms)),
  );
  const active = await session.ready();
  if (active === tab) return;
  const next = new Visit(session, active, visit.signal);
  const starts = async (): Promise<boolean> =>
    active.loads > 0 || (await session.describe(active)).url !== 'about:blank';
  await orDialog(next.until(starts, visit.paced(START_MS)).then(() => calm(next, next.top, since, -1)));
}

/** The same, for work that asks for a page. It throws if none came. */
export async function andLoad(visit: Visit, start: (page: string) => Promise<unknown>, ms?: number): Promise<void> {
  const { tab, session } = visit;
  // A dialog does not hold a page that is being left.
  if (tab.dialog) {
    await visit.engine.answer(tab.page, false, undefined);
    tab.setDialog(undefined);
  }
  const since = session.journal.last;
  const loads = tab.loads;
  const { url } = await session.describe(tab);
  const begun = async (): Promise<boolean> => tab.loads > loads || (await session.describe(tab)).url !== url;
  const work = async (): Promise<undefined> => {
    await orDialog(visit.guard(start).then(() => visit.until(begun, visit.paced(START_MS))));
  };
  tab.failure = undefined;
  await andSettle(visit, work, ms).catch((error: unknown) => {
    if (!isFault(error, 'failed') || tab.failure === undefined) throw error;
  });
  // Chromium shows a page of its own for some statuses, and takes that for a failure.
  if (tab.failure && (session.journal.statusOf(tab.number, (await session.describe(tab)).url, since) ?? 0) >= 400)
    tab.failure = undefined;
  if (tab.failure !== undefined) throw new Fault('not_loaded', tab.failure);
  tab.lostUrl = undefined;
}
