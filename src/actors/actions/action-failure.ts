import { type Guest, guestError } from '../../plugin/guest.js';
import { asRigyardError, errnoOf, RigyardError } from '../../protocol/errors.js';
import { LINK_DOWN } from '../../protocol/link.js';
import { HibernationError } from '../lasting/hibernation-error.js';
import type { LiveRig } from '../rig/live-rig.js';
import { goneError } from '../access/permissions.js';
import { interruptedByReload } from './suspension.js';

const LINK_BROKE =
  'The link to the rig broke while this ran, so how it ended is not known, and a command may still be running. The rig is connected again, and has its files.';

export const cancelledError = (name: string): RigyardError =>
  new RigyardError('cancelled', `The ${name} action was cancelled.`);

/** Why work on a rig broke off. The end of the rig explains more than the broken stream that it caused. */
export async function explainFailure(
  live: LiveRig,
  guest: Guest | undefined,
  error: unknown,
  signal: AbortSignal,
): Promise<RigyardError> {
  if (signal.reason instanceof HibernationError) return signal.reason;
  if (await live.connection.reconnectsAfter(error, guest)) return new RigyardError('action_failed', LINK_BROKE);
  if (live.ending.aborted) return goneError(live.rig);
  if (errnoOf(error) === LINK_DOWN) await live.recovered();
  if (signal.reason instanceof HibernationError) return signal.reason;
  if (guest && live.connection.hasLeft(guest))
    return new RigyardError('cancelled', 'The rig was rewound while this ran.');
  if (errnoOf(error) === LINK_DOWN) return live.lossError();
  // The code `reloading` would tell the caller that the action had not begun.
  if (errnoOf(error) === 'reloading') return interruptedByReload('this');
  return asRigyardError(guestError(error));
}
