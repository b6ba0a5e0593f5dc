import { nameOfEvent } from '../../events/store/damage.js';
import { AppendConflict } from '../../events/store/store.js';
import { type RigEvent, rigStream } from '../../events/streams.js';
import { SYSTEM } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import type { Core } from '../core.js';
import { closeAbandoned } from './close-abandoned.js';
import type { Rig } from './rig.js';

/** No claim on a rig has a later epoch. */
const LAST_EPOCH = 2 ** 31 - 1;

/**
 * Ends the rigs that damage has left in a wrong state, before rigs are recovered. If a rig's last event is damaged, it
 * would be listed for ever, with no host. If its `RigReady` is damaged, it would boot a new, empty machine.
 */
export async function endDamagedRigs(unfinished: readonly Rig[], core: Core): Promise<void> {
  const { claims, store, clock, lease } = core;
  for (const { id, state, version, damagedVersion, closeReason, workspace, conversation } of unfinished) {
    if (damagedVersion === undefined) continue;
    const stream = rigStream(id);
    const reason = `${nameOfEvent({ stream, version: damagedVersion })} is damaged in the log.`;
    const held = await claims.get(id);
    if (held?.host === lease.id && state === 'booting') await closeAbandoned(id, core, reason);
    if (held) continue;
    const end: RigEvent = closeReason
      ? { type: 'RigClosed', data: { reason: closeReason } }
      : { type: 'RigFailed', data: { reason, console_tail: '' } };
    const event = { ...end, at: isoTime(clock.now()), by: SYSTEM, workspace, conversation };
    await store.append(stream, { version, epoch: LAST_EPOCH }, [event]).catch((error: unknown) => {
      // Another server has ended it meanwhile.
      if (!(error instanceof AppendConflict)) throw error;
    });
  }
}
