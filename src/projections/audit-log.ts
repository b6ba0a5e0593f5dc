import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { SEAL_STREAM } from '../events/audit.js';
import { RECORDING_STREAM_PREFIX } from '../events/recording.js';
import { WORKSPACE_RESCUE_EVENTS } from '../events/rescues.js';
import type { Origin } from '../events/rig.js';
import type { Cursor, EventStore, StoredEvent } from '../events/store/store.js';
import { rigOfStream } from '../events/streams.js';
import { type AuditEvent, type auditFilter, type HistoryEvent, hostIn } from '../protocol/history.js';

export type AuditQuery = z.output<typeof auditFilter> & {
  after: Cursor | null;
  limit: number;
  /** Finds the first event of each rig that descends from this one. */
  family?: string;
};

/** What an event can be found by. */
export type AuditRow = Pick<AuditEvent, 'cursor' | 'workspace' | 'conversation' | 'rig' | 'type'> &
  Record<'person' | 'agent' | 'host' | 'commit' | 'family', string | null> & { by: string; at: number };

/** The audit log is too long for memory, so it is folded into an index. */
export interface AuditIndex {
  /** The last event that it has been told of. */
  cursor(): Promise<Cursor | null>;
  add(rows: readonly AuditRow[], through: Cursor): Promise<void>;
  find(query: AuditQuery): Promise<Cursor[]>;
}

export function historyEventOf({ version, type, at, by, data, hash }: StoredEvent): HistoryEvent {
  const { token_sha256: _private, ...shown } = data;
  return { version, type, at, by, data: shown, hash };
}

/** What happens to a rescue after its rig's last event is in the workspace's stream. */
function rigOf({ stream, type, data }: StoredEvent): string | null {
  return rigOfStream(stream) ?? (Object.hasOwn(WORKSPACE_RESCUE_EVENTS, type) ? String(data.rig) : null);
}

export function auditEventOf(event: StoredEvent): AuditEvent {
  const { cursor, workspace, conversation } = event;
  return { ...historyEventOf(event), cursor, rig: rigOf(event), workspace, conversation };
}

/** Whether the event belongs in the audit log. Stored stretches and seals are the server's own bookkeeping. */
export function isAudited({ stream }: StoredEvent): boolean {
  return !stream.startsWith(RECORDING_STREAM_PREFIX) && stream !== SEAL_STREAM;
}

function rowOf(event: StoredEvent): AuditRow {
  const { cursor, workspace, conversation, type, by, at, data } = event;
  const { url, head }: Record<string, unknown> = { ...(data.input as object), ...(data.result as object) };
  const address = data.host ?? data.repository ?? url;
  const commit = data.new_commit ?? data.head ?? head;
  return {
    cursor,
    workspace,
    conversation,
    rig: rigOf(event),
    type,
    by: by.name,
    at: Date.parse(at),
    person: by.kind === 'person' ? by.name : (by.person ?? null),
    agent: by.kind === 'agent' ? by.name : null,
    host: (typeof address === 'string' && hostIn(address)) || null,
    commit: typeof commit === 'string' ? commit : null,
    family: (type === 'RigRequested' && (data.origin as Origin | undefined)?.family?.rig) || null,
  };
}

const PAGE_EVENTS = 2000;

export class AuditLog {
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly store: EventStore,
    private readonly index: AuditIndex,
  ) {}

  catchUp(): Promise<void> {
    return this.inTurn(async () => {
      for (let more = true; more; ) {
        const events = await this.store.readAll(await this.index.cursor(), PAGE_EVENTS);
        const last = events.at(-1);
        if (last) await this.index.add(events.filter(isAudited).map(rowOf), last.cursor);
        more = events.length === PAGE_EVENTS;
        // A rebuild must not hold up the server.
        if (more) await nextTurn();
      }
    });
  }

  async find(query: AuditQuery): Promise<AuditEvent[]> {
    await this.catchUp();
    return (await this.store.readAt(await this.index.find(query))).map(auditEventOf);
  }
}
