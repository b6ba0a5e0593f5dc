import { isLive, type Rig } from '../actors/rig/rig.js';
import { deadlinesOf } from '../actors/rig/deadlines.js';

/** Each live rig's next deadline, earliest first. */
export function idleDeadlines(rigs: readonly Rig[]): { rig: string; at: number }[] {
  return rigs
    .filter((rig) => isLive(rig.state))
    .map((rig) => ({ rig: rig.id, at: Math.min(...Object.values(deadlinesOf(rig))) }))
    .sort((a, b) => a.at - b.at);
}
