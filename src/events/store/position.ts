import { invalid } from '../../protocol/errors.js';
import { fromRecord } from './record.js';
import type { Cursor, RawEvent, StoredEvent } from './store.js';

export type EventRow = Omit<RawEvent, 'cursor'> & { position: number };

export const eventOfRow = (row: EventRow): StoredEvent => fromRecord({ ...row, cursor: String(row.position) });

export const isCursor = (text: string): boolean => /^\d{1,15}$/.test(text);

export function positionOf(cursor: Cursor | null): number {
  if (cursor === null) return 0;
  if (isCursor(cursor)) return Number(cursor);
  throw invalid('after: not a cursor. Pass the `cursor` of an event, or leave it out.');
}
