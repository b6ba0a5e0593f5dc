import type { Core } from '../actors/core.js';

/** How long a change that another host has made may take to apply here. */
const REVIEW_LAG_MS = 100;
/** How far the projections that no one is reading may lag behind the log. */
const PROJECTION_LAG_MS = 1000;

interface Chores {
  /** Called at once after every append. */
  follow(): void;
  catchUp: () => Promise<unknown>;
  /**
   * Each `review` runs when its `read` returns a new state. The change may come from another host, or from an append
   * that seemed to fail.
   */
  reviews: { read(): Promise<unknown>; review(): Promise<unknown> }[];
}

/** Does what must follow from the log's growth. Returns the function that stops it. */
export function startUpkeep({ store, clock, log, lease }: Core, chores: Chores): () => void {
  const timers = new Map<() => Promise<unknown>, () => void>();
  const soon = (ms: number, work: () => Promise<unknown>, failure: string): void => {
    if (timers.has(work)) return;
    const run = (): void => {
      timers.delete(work);
      work().catch((err: unknown) => log.error({ err }, failure));
    };
    timers.set(work, clock.after(ms, run));
  };

  const reviewed = new Map<object, unknown>();
  const reviewAll = (): Promise<unknown> =>
    Promise.all(
      chores.reviews.map(async (each) => {
        const state = await each.read();
        if (reviewed.get(each) === state) return;
        await each.review();
        reviewed.set(each, state);
      }),
    );

  const follow = (): void => {
    chores.follow();
    soon(PROJECTION_LAG_MS, chores.catchUp, 'A projection could not catch up');
    soon(lease.isShared ? REVIEW_LAG_MS : PROJECTION_LAG_MS, reviewAll, 'A change in the log was not applied here');
  };
  const unfollow = store.onAppend(follow);
  follow();
  return () => {
    unfollow();
    for (const cancel of timers.values()) cancel();
  };
}
