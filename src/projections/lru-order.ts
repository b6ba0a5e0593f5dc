import { isAwake, type Rig } from '../actors/rig/rig.js';
import { isInUse } from '../actors/rig/deadlines.js';

/** The rigs that may be evicted, least recently used first. */
export function lruOrder(rigs: readonly Rig[], now: number): Rig[] {
  return rigs.filter((rig) => isAwake(rig.state) && !isInUse(rig, now)).sort((a, b) => a.lastUsedAt - b.lastUsedAt);
}
