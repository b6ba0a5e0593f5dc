import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { rigOfStream } from '../events/rig-events.js';
import type { Cursor, EventStore, StoredEvent } from '../events/store.js';
import type { AuditEvent, auditFilter, HistoryEvent } from '../protocol/history.js';

export type AuditQuery = z.output<typeof auditFilter> & { after: Cursor | null; limit: number };

/** The audit log is too long for memory, so it is folded into an index. */
export interface AuditIndex {
  /** The last event that it holds. */
  cursor(): Promise<Cursor | null>;
  add(events: readonly AuditEvent[]): Promise<void>;
  find(query: AuditQuery): Promise<StoredEvent[]>;
}

export function historyEventOf({ version, type, at, by, data, hash }: StoredEvent): HistoryEvent {
  const { token_sha256: _private, ...shown } = data;
  return { version, type, at, by, data: shown, hash };
}

export function auditEventOf(event: StoredEvent): AuditEvent {
  const { cursor, stream, workspace, conversation } = event;
  return { ...historyEventOf(event), cursor, rig: rigOfStream(stream), workspace, conversation };
}

const PAGE_EVENTS = 2000;

export class AuditLog {
  private readonly inTurn = pLimit(1);
  private readonly store: EventStore;
  private readonly index: AuditIndex;

  constructor(store: EventStore, index: AuditIndex) {
    this.store = store;
    this.index = index;
  }

  catchUp(): Promise<void> {
    return this.inTurn(async () => {
      for (let more = true; more; ) {
        const events = await this.store.readAll(await this.index.cursor(), PAGE_EVENTS);
        if (events.length > 0) await this.index.add(events.map(auditEventOf));
        more = events.length === PAGE_EVENTS;
        // A rebuild must not hold up the server.
        if (more) await nextTurn();
      }
    });
  }

  async find(query: AuditQuery): Promise<AuditEvent[]> {
    await this.catchUp();
    return (await this.index.find(query)).map(auditEventOf);
  }
}
