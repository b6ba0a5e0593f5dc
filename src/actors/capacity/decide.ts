import type { Work } from '../../protocol/activity.js';
import { SYSTEM } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import { RECENT_USE_MS } from '../rig/deadlines.js';
import type { Rig } from '../rig/rig.js';

/** What a rig does for this long after an action, or for a tenth of its idle time, is the end of that action. */
const AFTERMATH_MS = 30_000;

/** One look at a rig's programs. */
export interface Look {
  work: Work | null;
  /** How long ago the look before it was, and the last one that found work. Null if this server has made none. */
  sinceLookMs: number | null;
  sinceWorkMs: number;
}

/** A spell of work is two events, however long it lasts: one as it is first seen, and one once it has been over for a while. */
export function decideWork(rig: Rig, { work, sinceLookMs, sinceWorkMs }: Look, now: number): Decision {
  if (rig.state !== 'ready') return NOTHING;
  if (rig.busy) {
    if (work || sinceWorkMs < Math.min(rig.spec.idle_ms, RECENT_USE_MS)) return NOTHING;
    return record(SYSTEM, { type: 'ActivityEnded', data: { seen_at: isoTime(now - sinceWorkMs) } });
  }
  if (!work || Object.keys(rig.actions).length > 0) return NOTHING;
  const sinceActionMs = now - (rig.lastActionAt ?? rig.lastUsedAt);
  const aftermathMs = Math.max(sinceLookMs ?? 0, Math.min(AFTERMATH_MS, rig.spec.idle_ms / 10));
  return sinceActionMs < aftermathMs ? NOTHING : record(SYSTEM, { type: 'ActivitySeen', data: { work } });
}
