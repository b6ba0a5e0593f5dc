import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Cursor } from '../../events/store/store.js';
import type { AuditLog } from '../../projections/audit-log.js';
import { forbidden } from '../../protocol/errors.js';
import type { AuditEvent } from '../../protocol/history.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Principal } from '../../protocol/principal.js';
import type { OpenedPage, OpenedRig } from '../../protocol/recording.js';
import { may } from '../../protocol/rights.js';
import type { RigAccess } from '../access/rig-access.js';
import type { Replays } from '../recording/replays.js';

export interface OpenedQuery {
  workspace?: string;
  conversation?: string;
  after: Cursor | null;
  limit: number;
}

interface Sources {
  auditLog: AuditLog;
  replays: Replays;
  access: RigAccess;
}

/** The index may be older than the damage to an event. */
const isOpening = ({ type }: { type: string }): boolean => type === 'RigRequested';

async function seenAmong(access: RigAccess, caller: Principal, events: AuditEvent[]): Promise<AuditEvent[]> {
  const seen = await Promise.all(events.map((event) => access.seesEvent(caller, event)));
  return events.filter((_, index) => seen[index]);
}

/** Every rig that the caller can see, live or not, newest first. */
export async function openedRigs(
  { auditLog, replays, access }: Sources,
  caller: Principal,
  query: OpenedQuery,
): Promise<OpenedPage> {
  const workspace = query.workspace ?? (may(caller, 'all_workspaces') ? undefined : caller.workspace);
  const conversation = query.conversation ?? caller.conversation ?? undefined;
  const isOwn = workspace === caller.workspace && conversation === (caller.conversation ?? conversation);
  if (!may(caller, 'all_workspaces') && !isOwn)
    throw forbidden('This token cannot see that workspace or conversation.');
  const { limit } = query;
  const filter = { type: 'RigRequested', workspace, conversation, order: 'newest' } as const;
  const found: AuditEvent[] = [];
  for (let { after } = query; found.length <= limit; ) {
    const pageEvents = after === query.after ? limit + 1 : LIMITS.pageEvents;
    const page = await auditLog.find({ ...filter, after, limit: pageEvents });
    found.push(...(await seenAmong(access, caller, page)));
    if (page.length < pageEvents) break;
    after = page.at(-1)?.cursor ?? null;
    await nextTurn();
  }
  const events = found.slice(0, limit);
  return {
    rigs: await Promise.all(events.filter(isOpening).map(({ rig }) => replays.describe(caller, rig ?? ''))),
    next: found.length > limit ? (events.at(-1)?.cursor ?? null) : null,
  };
}

/** The rig, its ancestors and all their descendants, as far as the caller can see them, oldest first. */
export async function familyOf(
  { auditLog, replays, access }: Sources,
  caller: Principal,
  id: string,
): Promise<OpenedRig[]> {
  const founder = await replays.firstAncestorOf(caller, id);
  const [first, later] = await Promise.all([
    auditLog.find({ rig: founder, after: null, limit: 1 }),
    auditLog.find({ family: founder, order: 'newest', after: null, limit: LIMITS.pageEvents }),
  ]);
  const seen = await seenAmong(access, caller, [...first, ...later.reverse()].filter(isOpening));
  return Promise.all(seen.map(({ rig }) => replays.describe(caller, rig ?? '')));
}
