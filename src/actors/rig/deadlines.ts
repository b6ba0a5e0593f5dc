import { sameAuthor } from '../../protocol/principal.js';
import { isAwake, isLive, type Rig } from './rig.js';

export const CONTROL_LAPSE_MS = 2 * 60_000;
/** A rig is in use for this long after an action, and after its programs were last seen at work. */
export const RECENT_USE_MS = 60_000;

/** Wall-clock instants at which something happens to a rig unless it is used first. */
interface Deadlines {
  lifetime?: number;
  /** It closes or, if it is lasting, hibernates. */
  release?: number;
  park?: number;
  control?: number;
}

function isOccupied(rig: Rig): boolean {
  const open = Object.keys(rig.actions).length + Object.keys(rig.views).length;
  return rig.state === 'booting' || rig.control !== null || open > 0 || Boolean(rig.busy);
}

export function deadlinesOf(rig: Rig): Deadlines {
  if (!isLive(rig.state)) return {};
  const deadlines: Deadlines = { lifetime: Date.parse(rig.spec.expires_at) };
  if (isAwake(rig.state) && !isOccupied(rig)) {
    deadlines.release = rig.lastUsedAt + 2 * rig.spec.idle_ms;
    if (rig.state === 'ready') deadlines.park = rig.lastUsedAt + rig.spec.idle_ms;
  }
  const { control } = rig;
  if (control && !Object.values(rig.views).some((viewer) => sameAuthor(viewer, control.holder))) {
    deadlines.control = control.seenAt + CONTROL_LAPSE_MS;
  }
  return deadlines;
}

/** A rig in use is never evicted. Making a fork counts as an action in it. */
export function isInUse(rig: Rig, now: number): boolean {
  const actedAt = rig.lastActionAt ?? (rig.spec.origin?.family ? rig.lastUsedAt : null);
  return isOccupied(rig) || (actedAt !== null && now - actedAt < RECENT_USE_MS);
}
