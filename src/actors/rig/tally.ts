import type { RigEvent } from '../../events/streams.js';
import { SYSTEM } from '../../protocol/principal.js';
import type { Sums } from './decision.js';

/** An event that says how often something happened. */
export type Counted = Extract<RigEvent, { data: { count: number } }>;

export const TALLY_INTERVAL_MS = 5000;
/** A guest can make up host names without end. Past this many in an interval, they are counted as one. */
const MAX_KINDS_PER_INTERVAL = 100;
const MAX_KNOWN_KINDS = 10_000;
const OTHERS = { host: '(others)', port: 0 };

const kindOf = ({ type, data }: Counted): string => JSON.stringify([type, { ...data, count: 0 }]);

/** Sums frequent events until they are stored. */
export class Tally implements Sums {
  private readonly sums = new Map<string, Counted>();
  private readonly known = new Set<string>();
  private interval = { start: 0, kinds: new Set<string>() };

  /** Tells whether it is the first of its kind, which should be stored at once. */
  add(given: Counted, now: number): boolean {
    if (Math.abs(now - this.interval.start) >= TALLY_INTERVAL_MS) this.interval = { start: now, kinds: new Set() };
    const { kinds } = this.interval;
    const surplus = 'host' in given.data && kinds.size >= MAX_KINDS_PER_INTERVAL && !kinds.has(kindOf(given));
    const event = surplus ? ({ ...given, data: { ...given.data, ...OTHERS } } as Counted) : given;
    const kind = kindOf(event);
    kinds.add(kind);
    const count = event.data.count + (this.sums.get(kind)?.data.count ?? 0);
    this.sums.set(kind, { ...event, data: { ...event.data, count } } as Counted);

    if (this.known.has(kind)) return false;
    if (this.known.size >= MAX_KNOWN_KINDS) this.known.clear();
    this.known.add(kind);
    return true;
  }

  peek(): ReturnType<Sums['peek']> {
    const taken = [...this.sums];
    return {
      events: taken.map(([, event]) => ({ ...event, by: SYSTEM })),
      stored: () => {
        for (const [kind, event] of taken) {
          const count = (this.sums.get(kind)?.data.count ?? 0) - event.data.count;
          if (count > 0) this.sums.set(kind, { ...event, data: { ...event.data, count } } as Counted);
          else this.sums.delete(kind);
        }
      },
    };
  }
}
