import type { WorkspaceEvent } from '../../events/streams.js';
import type { ActivitySign } from '../../protocol/activity.js';
import type { Quota } from '../../protocol/admin.js';
import { RigyardError } from '../../protocol/errors.js';
import { type Author, SYSTEM } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import { controlDeciders, endControl } from '../rig/control.js';
import { CONTROL_LAPSE_MS, deadlinesOf, isInUse, RECENT_USE_MS } from '../rig/deadlines.js';
import { decideClosing, decideRelease } from '../rig/decide.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';
import type { Workspace } from '../workspace/evolve.js';
import { quotaNamed } from './quotas.js';

/** Work within this long after an action, or within a tenth of the rig's idle time, counts as part of that action. */
const AFTER_ACTION_MS = 30_000;

/** The result of one check of a rig's programs. */
export interface ActivityCheck {
  work: ActivitySign | null;
  /** The time since the check before this one. Null if this server has made none. */
  sinceCheckMs: number | null;
  /** The time since the last check that found work. */
  sinceWorkMs: number;
}

export const rigCapacityDeciders = {
  /** A period of work is two events, however long it is: one when it is first seen, and one a while after it ends. */
  ReportActivity(rig: Rig, { work, sinceCheckMs, sinceWorkMs }: ActivityCheck, now: number): Decision {
    if (rig.state !== 'ready') return NOTHING;
    if (rig.busy) {
      if (work || sinceWorkMs < Math.min(rig.spec.idle_ms, RECENT_USE_MS)) return NOTHING;
      return record(SYSTEM, { type: 'ActivityEnded', data: { seen_at: isoTime(now - sinceWorkMs) } });
    }
    if (!work || Object.keys(rig.actions).length > 0) return NOTHING;
    const sinceActionMs = now - (rig.lastActionAt ?? rig.lastUsedAt);
    const afterActionMs = Math.max(sinceCheckMs ?? 0, Math.min(AFTER_ACTION_MS, rig.spec.idle_ms / 10));
    return sinceActionMs < afterActionMs ? NOTHING : record(SYSTEM, { type: 'ActivitySeen', data: { work } });
  },

  /** It checks the deadlines again, since the sender read them from a projection, which may lag. */
  Expire(rig: Rig, { holderSeenAt }: { holderSeenAt: number }, now: number): Decision {
    const deadlines = deadlinesOf(rig);
    const isDue = (instant: number | undefined): boolean => instant !== undefined && instant <= now;
    if (isDue(deadlines.lifetime)) return decideClosing(rig, SYSTEM, { reason: 'lifetime' });
    if (isDue(deadlines.release)) return decideRelease(rig, { reason: 'idle' });
    if (isDue(deadlines.park)) return record(SYSTEM, { type: 'RigParked', data: { reason: 'idle' } });
    if (!isDue(deadlines.control)) return NOTHING;
    if (isDue(holderSeenAt + CONTROL_LAPSE_MS)) return record(SYSTEM, ...endControl(rig, 'lapsed'));
    return controlDeciders.RenewControl(rig, { holderSeenAt }, now);
  },

  Evict(rig: Rig, { evictedBy }: { evictedBy?: Author }, now: number): Decision {
    return isInUse(rig, now) ? NOTHING : decideRelease(rig, { reason: 'evicted', evicted_by: evictedBy });
  },
};

export const quotaDeciders = {
  SetQuota: (_: Workspace, { quota }: { quota: Quota }): WorkspaceEvent[] => [{ type: 'QuotaSet', data: quota }],

  RemoveQuota({ quotas }: Workspace, { name }: { name: string }): WorkspaceEvent[] {
    if (quotaNamed(quotas, name)) return [{ type: 'QuotaRemoved', data: { name } }];
    throw new RigyardError('not_found', `${name} has no quota. \`rigyard quota ls\` lists them.`);
  },
};
