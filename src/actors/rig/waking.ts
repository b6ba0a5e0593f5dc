import type { RigEvent } from '../../events/streams.js';
import type { Rig } from './rig.js';

/** The command has to be sent again once the rig has finished hibernating, and has woken. */
export class MustWake extends Error {
  constructor(readonly isHibernated: boolean) {
    super('The rig is not awake.');
  }
}

/**
 * The events that must come before a use of the rig. A parked rig wakes by an event alone. A hibernated one first needs
 * memory and a machine, which no decider can give it.
 */
export function wakeFirst({ state }: Rig, { needsGuest = true } = {}): RigEvent[] {
  if (state === 'hibernating' || (state === 'hibernated' && needsGuest)) throw new MustWake(state === 'hibernated');
  return state === 'parked' ? [{ type: 'RigWoken', data: {} }] : [];
}
