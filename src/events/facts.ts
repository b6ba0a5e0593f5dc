import type { Damage } from './store/damage.js';
import type { Stamp, StoredEvent } from './store/store.js';
import type { RigEvent, WorkspaceEvent } from './streams.js';

/** An event as a fold sees it. A read gives `EventDamaged` in place of an event that cannot be trusted. */
export type RigFact = (RigEvent | Damage) & Stamp & { version: number };
export type WorkspaceFact = StoredEvent<WorkspaceEvent | Damage>;

/** A value, with the version of the event that last changed it. If that is later than an agent's last reply, it is news to the agent. */
export type WithVersion<T> = T & { version: number };
