import type { Rescue } from '../actors/rescues/rescue.js';
import type { StoredEvent } from '../events/store/store.js';
import type { RigEvent, WorkspaceEvent } from '../events/streams.js';
import type { Projection } from './projector.js';

/** The rescues that are kept, oldest first. */
export const rescueList: Projection<readonly Rescue[]> = {
  name: 'rescue-list.1',
  initial: [],
  apply(rescues, stored) {
    const event = stored as StoredEvent<RigEvent | WorkspaceEvent>;
    switch (event.type) {
      case 'WorkRescued':
      case 'RescueFound': {
        const { workspace, conversation, at, data } = event;
        return [...rescues, { ...data, workspace, conversation, stored_at: at, carried: false }];
      }
      case 'RescueCarriedBack':
        return rescues.map((each) =>
          event.data.whole && each.rescue_id === event.data.rescue_id ? { ...each, carried: true } : each,
        );
      case 'RescueRemoved':
        return rescues.filter(({ rescue_id }) => rescue_id !== event.data.rescue_id);
      default:
        return rescues;
    }
  },
};
