import type { RigEvent } from '../../events/streams.js';
import type { RigyardError } from '../../protocol/errors.js';
import type { Author } from '../../protocol/principal.js';

export type Decided = RigEvent & { by: Author };

/** A refusal can come with events, which record it. */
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

export function refuse(refusal: RigyardError): Decision {
  return { events: [], refusal };
}
