import type { RigEvent } from '../../events/streams.js';
import type { RigyardError } from '../../protocol/errors.js';
import type { Author } from '../../protocol/principal.js';

export type Decided = RigEvent & { by: Author };

/** What a rig's decider returns. It has a `refusal` only if its events record that refusal; otherwise a decider throws. */
export interface Decision {
  events: Decided[];
  refusal?: RigyardError;
}

export const NOTHING: Decision = { events: [] };

export function by(author: Author, ...events: RigEvent[]): Decided[] {
  return events.map((event) => ({ ...event, by: author }));
}

export function record(author: Author, ...events: RigEvent[]): Decision {
  return { events: by(author, ...events) };
}

/** Counts that wait in memory to be stored. `peek` returns them as events, and only `stored` subtracts them, so a failed append loses none. */
export interface Sums {
  peek(): { events: Decided[]; stored(): void };
}
