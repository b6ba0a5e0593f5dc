import { RigyardError } from '../../protocol/errors.js';
import { whyHibernated } from '../../protocol/lasting.js';
import type { Rig } from '../rig/rig.js';

/** Ends an action or a view of a lasting rig that is giving up its machine. */
export class HibernationError extends RigyardError {
  constructor({ hibernating, hibernation }: Rig) {
    const reason = hibernation?.reason ?? hibernating?.reason ?? 'crashed';
    const lost = `The rig's machine was lost while this ran. ${hibernation?.lost_memory ?? ''} Its disk is kept, and the next action boots it from there.`;
    const ended = `This was cancelled, because the rig hibernated ${whyHibernated(reason)}. The next action wakes it.`;
    super(
      reason === 'crashed' ? 'action_failed' : 'cancelled',
      reason === 'crashed' ? lost : ended,
      hibernation?.console_tail,
    );
  }
}
