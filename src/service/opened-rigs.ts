import type { Cursor } from '../events/store.js';
import type { AuditLog } from '../projections/audit-log.js';
import { RigyardError } from '../protocol/errors.js';
import type { Principal } from '../protocol/principal.js';
import type { OpenedPage } from '../protocol/recording.js';
import type { Replays } from './replays.js';

export interface OpenedQuery {
  workspace?: string;
  conversation?: string;
  after: Cursor | null;
  limit: number;
}

/** Every rig that the caller can see, live or not, newest first. */
export async function openedRigs(
  auditLog: AuditLog,
  replays: Replays,
  caller: Principal,
  query: OpenedQuery,
): Promise<OpenedPage> {
  const workspace = query.workspace ?? (caller.role === 'owner' ? undefined : caller.workspace);
  const conversation = query.conversation ?? caller.conversation ?? undefined;
  const isOwn = workspace === caller.workspace && conversation === (caller.conversation ?? conversation);
  if (caller.role !== 'owner' && !isOwn)
    throw new RigyardError('forbidden', 'This token cannot see that workspace or conversation.');
  const { after, limit } = query;
  const filter = { type: 'RigRequested', workspace, conversation, order: 'newest' } as const;
  const found = await auditLog.find({ ...filter, after, limit: limit + 1 });
  const events = found.slice(0, limit);
  return {
    rigs: await Promise.all(events.map(({ rig }) => replays.describe(caller, rig ?? ''))),
    next: found.length > limit ? (events.at(-1)?.cursor ?? null) : null,
  };
}
