import { eventsOf, type EventStore } from '../../events/store/store.js';
import { RIG_EVENTS, rigStream } from '../../events/streams.js';
import type { CloseReason } from '../../protocol/rig.js';
import { evolve, isFirstEvent, type Rig } from './rig.js';

/** A rig as it stood at a version, or at its last. There is none if its first event is damaged. */
export async function replay(
  store: EventStore,
  id: string,
  version = Number.POSITIVE_INFINITY,
): Promise<Rig | undefined> {
  let rig: Rig | undefined;
  for await (const event of eventsOf(store, rigStream(id))) {
    if (event.version > version || (!rig && !isFirstEvent(event))) break;
    rig = evolve(rig, event);
  }
  return rig;
}

/** Why a rig has ended. Its last event says so, unless that is damaged. */
export async function closeReasonOf(store: EventStore, id: string): Promise<CloseReason | null> {
  const last = await store.readLast(rigStream(id));
  if (last?.type === 'RigFailed') return 'crashed';
  if (last?.type === 'RigClosed') return RIG_EVENTS.RigClosed.parse(last.data).reason;
  return (await replay(store, id))?.closeReason ?? null;
}
