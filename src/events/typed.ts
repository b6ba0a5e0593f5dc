// Events as the SDK and plugins get them: comparing `type` narrows `data`.
import type { z } from 'zod';
import type * as wire from '../protocol/history.js';
import type { ACCESS_EVENTS } from './access.js';
import type { DAMAGE_EVENTS } from './store/damage.js';
import type { RIG_EVENTS, WORKSPACE_EVENTS } from './streams.js';

type Schemas = typeof RIG_EVENTS & typeof WORKSPACE_EVENTS & typeof ACCESS_EVENTS & typeof DAMAGE_EVENTS;

/** The types of Rigyard's own events. */
export type EventType = keyof Schemas;

/** No reader is given a token's hash. Any field can be read before `type` is compared, as `unknown`. */
export type EventData<Type extends EventType> = Omit<z.infer<Schemas[Type]>, 'token_sha256'> & Record<string, unknown>;

/**
 * A plugin's event has the type `PLUGIN.Type`. A later server may also send types that are not listed here, so a
 * `switch` needs a default.
 */
export type TypeAndData =
  | { [Type in EventType]: { type: Type; data: EventData<Type> } }[EventType]
  | { type: `${string}.${string}`; data: Record<string, unknown> };

export type HistoryEvent = Omit<wire.HistoryEvent, keyof TypeAndData> & TypeAndData;
export type AuditEvent = Omit<wire.AuditEvent, keyof TypeAndData> & TypeAndData;
export type AuditPage = Omit<wire.AuditPage, 'events'> & { events: AuditEvent[] };
