import { setImmediate as nextTurn } from 'node:timers/promises';
import { canSee, requireScope } from '../../actors/access/permissions.js';
import { watchAppends } from '../../events/store/appends.js';
import { type Cursor, eventsOf, type EventStore, Outage, type StoredEvent } from '../../events/store/store.js';
import { rigStream } from '../../events/streams.js';
import {
  auditEventOf,
  type AuditLog,
  type AuditQuery,
  historyEventOf,
  isAudited,
} from '../../projections/audit-log.js';
import { checkLog } from '../../projections/log-check.js';
import { unlessAborted } from '../../protocol/abort.js';
import { invalid } from '../../protocol/errors.js';
import type { AuditEvent, AuditPage, HistoryPage } from '../../protocol/history.js';
import { agentDescribedAs, type Principal } from '../../protocol/principal.js';
import { may, requireRight } from '../../protocol/rights.js';
import type { Verdict } from '../../protocol/verdict.js';
import type { RigAccess } from '../access/rig-access.js';

const FEED_PAGE_EVENTS = 200;

/** A filter takes an agent as the log shows it, with its person. */
function withAgentApart(query: AuditQuery): AuditQuery {
  const by = agentDescribedAs(query.by);
  const named = by ?? agentDescribedAs(query.agent);
  if (!named) return query;
  const { person = named.person, agent = named.agent } = by ? query : { person: query.person };
  if (person.toLowerCase() !== named.person.toLowerCase())
    throw invalid(`person: that agent belongs to ${named.person}. Leave this filter out.`);
  return { ...query, by: by ? named.agent : query.by, agent, person };
}

/** The three ways to read events: one rig's, the audit log, and the live feed. */
export class History {
  constructor(
    private readonly store: EventStore,
    private readonly auditLog: AuditLog,
    private readonly access: RigAccess,
  ) {}

  async ofRig(caller: Principal, id: string, after: number, limit: number): Promise<HistoryPage> {
    await this.access.firstEvent(caller, id);
    const found: StoredEvent[] = [];
    for await (const event of eventsOf(this.store, rigStream(id), after)) if (found.push(event) > limit) break;
    return { events: found.slice(0, limit).map(historyEventOf), next: found.length > limit ? after + limit : null };
  }

  async audit(caller: Principal, query: AuditQuery): Promise<AuditPage> {
    requireRight(caller, 'read_audit');
    const workspace = query.workspace ?? (may(caller, 'all_workspaces') ? undefined : caller.workspace);
    const conversation = query.conversation ?? caller.conversation ?? undefined;
    requireScope(caller, { workspace: workspace ?? '', conversation: conversation ?? null });
    const found = await this.auditLog.find({
      ...withAgentApart(query),
      workspace,
      conversation,
      limit: query.limit + 1,
    });
    const events = found.slice(0, query.limit);
    return { events, next: found.length > query.limit ? (events.at(-1)?.cursor ?? null) : null };
  }

  /** The log is one for all workspaces, so only the owner is told of an event that the caller cannot see. */
  async verify(caller: Principal, seal: string | undefined, signal: AbortSignal): Promise<Verdict> {
    requireRight(caller, 'read_audit');
    const verdict = await checkLog(this.store, seal, signal);
    const { fault } = verdict;
    if (!fault?.stream || may(caller, 'all_workspaces')) return verdict;
    const [first] = await this.store.readStream(fault.stream, 0, 1);
    if (first && canSee(caller, first)) return verdict;
    const detail = `An event that you cannot see was ${fault.kind}. The owner can run \`rigyard audit verify\` to name it.`;
    return { ...verdict, fault: { kind: fault.kind, detail, stream: null, version: null } };
  }

  /** Where a feed starts: at a cursor that a caller gave, which is checked, or at the present. */
  async start(after: string | undefined): Promise<Cursor | null> {
    if (after === undefined) return this.store.head();
    await this.store.readAll(after, 1);
    return after;
  }

  /** Reads at its reader's pace, so a slow one costs no memory. It throws the signal's reason to end. */
  async *feed(caller: Principal, after: Cursor | null, signal: AbortSignal): AsyncGenerator<AuditEvent> {
    using appends = watchAppends(this.store);
    for (let cursor = after; ; ) {
      const appended = appends.next();
      const { page, seen } = await this.pageFor(caller, cursor).catch((error: unknown) => {
        // The store calls back when it is there again.
        if (error instanceof Outage) return { page: [], seen: [] };
        throw error;
      });
      yield* seen;
      cursor = page.at(-1)?.cursor ?? cursor;
      await unlessAborted(page.length < FEED_PAGE_EVENTS ? appended : nextTurn(), signal);
    }
  }

  private async pageFor(caller: Principal, after: Cursor | null): Promise<{ page: StoredEvent[]; seen: AuditEvent[] }> {
    const page = await this.store.readAll(after, FEED_PAGE_EVENTS);
    const seen: AuditEvent[] = [];
    for (const event of page.filter(isAudited).map(auditEventOf))
      if (await this.access.seesEvent(caller, event)) seen.push(event);
    return { page, seen };
  }
}
