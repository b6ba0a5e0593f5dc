import { eventsOf, type EventStore } from '../../events/store/store.js';
import { RIG_EVENTS, rigStream } from '../../events/streams.js';
import type { CloseReason } from '../../protocol/rig.js';
import { mayRecordIn, type NewRig } from '../access/rig-audience.js';
import { evolve, initialRig, isFirstEvent } from './evolve.js';
import type { Rig } from './rig.js';

/** A rig as it stood at a version, or at its last. There is none if its first event is damaged. */
export async function replay(
  store: EventStore,
  id: string,
  version = Number.POSITIVE_INFINITY,
): Promise<Rig | undefined> {
  let rig: Rig | undefined;
  for await (const event of eventsOf(store, rigStream(id))) {
    if (event.version > version) break;
    if (rig) rig = evolve(rig, event);
    else if (isFirstEvent(event)) rig = initialRig(id, event);
    else break;
  }
  return rig;
}

/** Why a rig has ended. Its last event says so, unless that is damaged. */
async function closeReasonOf(store: EventStore, id: string): Promise<CloseReason | null> {
  const last = await store.readLast(rigStream(id));
  if (last?.type === 'RigFailed') return 'crashed';
  if (last?.type === 'RigClosed') return RIG_EVENTS.RigClosed.parse(last.data).reason;
  return (await replay(store, id))?.closeReason ?? null;
}

/** What a new rig records of the rig that had its slot before. It records nothing of another person's private rig. */
export async function replacedBy(rig: NewRig, id: string, store: EventStore): Promise<Rig['spec']['replaces']> {
  const [first] = await store.readStream(rigStream(id), 0, 1);
  // A rig whose first event is damaged may have been private.
  if (!first || !isFirstEvent(first)) return null;
  const { workspace, conversation, by: openedBy, data: spec } = first;
  if (!mayRecordIn(rig, { workspace, conversation, openedBy, spec })) return null;
  const close_reason = await closeReasonOf(store, id);
  return close_reason && { id, close_reason };
}
