import { RigyardError } from '../protocol/errors.js';
import { type EventRecord, fromRecord } from './record.js';
import type { Cursor, StoredEvent } from './store.js';

export type EventRow = EventRecord & { position: number };

export const eventOfRow = (row: EventRow): StoredEvent => fromRecord(row, String(row.position));

export function positionOf(cursor: Cursor | null): number {
  if (cursor === null) return 0;
  if (/^\d{1,15}$/.test(cursor)) return Number(cursor);
  throw new RigyardError('invalid', 'after: not a cursor. Pass the `cursor` of an event, or leave it out.');
}
