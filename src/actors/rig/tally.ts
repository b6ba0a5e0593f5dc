import type { RigEvent } from '../../events/streams.js';
import { SYSTEM } from '../../protocol/principal.js';
import type { Sums } from './decision.js';

/** An event that says how often something happened. */
export type Counted = Extract<RigEvent, { data: { count: number } }>;

export const TALLY_INTERVAL_MS = 5000;
const MAX_KNOWN_KINDS = 10_000;
const OTHERS = '(others)';
/** A guest can make up names and paths without end. Past `most` in an interval, they are counted as one. */
const BOUNDS = {
  connections: { most: 100, others: { host: OTHERS, port: 0 } },
  requests: { most: 500, others: { host: OTHERS, port: 0, method: OTHERS, path: '' } },
};

const noKinds = () => ({ connections: new Set<string>(), requests: new Set<string>() });

const kindOf = ({ type, data }: Counted): string => JSON.stringify([type, { ...data, count: 0 }]);

/** Sums frequent events until they are stored. */
export class Tally implements Sums {
  private readonly sums = new Map<string, Counted>();
  private readonly known = new Set<string>();
  private interval = { start: 0, kinds: noKinds() };

  /** Tells whether it is the first of its kind, which should be stored at once. */
  add(given: Counted, now: number): boolean {
    if (Math.abs(now - this.interval.start) >= TALLY_INTERVAL_MS) this.interval = { start: now, kinds: noKinds() };
    const group = 'path' in given.data ? 'requests' : 'connections';
    const kinds = this.interval.kinds[group];
    const { most, others } = BOUNDS[group];
    const surplus = 'host' in given.data && kinds.size >= most && !kinds.has(kindOf(given));
    const event = surplus ? ({ ...given, data: { ...given.data, ...others } } as Counted) : given;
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
