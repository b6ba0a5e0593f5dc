import type { RigSpec } from '../../events/rig.js';
import type { Scope } from '../../events/store/store.js';
import { mayRecordIn, type NewRig } from '../access/rig-audience.js';
import type { Rig } from '../rig/rig.js';

export type Evicted = NonNullable<RigSpec['evicted']>[number];

export function sharesConversation(a: Scope, b: Scope): boolean {
  return a.conversation !== null && a.conversation === b.conversation && a.workspace === b.workspace;
}

/** Whoever is told of an eviction learns nothing of another workspace, or of a private rig. */
export function evictedAs(victim: Rig, opening: NewRig): Evicted {
  return mayRecordIn(opening, victim)
    ? { id: victim.id, surface: victim.spec.surface, lasting: victim.spec.lasting }
    : null;
}

/** For the notes of the rig that was opened. */
export function evictionNotes({ evicted = [] }: RigSpec): string[] {
  return evicted.map((each) => {
    const which = each
      ? `the idle ${each.surface} rig ${each.id}`
      : 'an idle rig that is private or of another workspace';
    return `The memory budget was full, so ${which} was ${each?.lasting ? 'hibernated' : 'evicted and closed'} to make room for this one.`;
  });
}
