import type { RigFact } from '../../events/facts.js';
import { isLastWork, type RescueOutcome } from '../../protocol/rescues.js';

export interface RescuesState {
  rescues: {
    count: number;
    /** The file of the latest rescue. */
    lastFile: string | null;
    /** The work that the rig ended with. */
    last: RescueOutcome | null;
    /** Why its close could not save that work. */
    failure: string | null;
    /** The version of the last failed rescue, whatever its occasion. */
    failedAt: number;
    /** Whoever closed the rig wanted nothing saved. */
    discarded: boolean;
  };
}

export const NO_RESCUES: RescuesState = {
  rescues: { count: 0, lastFile: null, last: null, failure: null, failedAt: 0, discarded: false },
};

export function evolveRescues({ rescues }: RescuesState, event: RigFact): RescuesState | undefined {
  switch (event.type) {
    case 'WorkRescued': {
      const { rescue_id: id, reason, file, saved_at, bytes, files, refs, lacking } = event.data;
      const last = isLastWork({ reason }) ? { id, reason, saved_at, bytes, files, refs, lacking } : null;
      return { rescues: { ...rescues, count: rescues.count + 1, lastFile: file, last } };
    }
    case 'RescueFailed': {
      const failure = event.data.occasion === 'closed' ? event.data.reason : null;
      return { rescues: { ...rescues, failedAt: event.version, failure } };
    }
    case 'RigClosing':
      return { rescues: { ...rescues, discarded: event.data.discard ?? false } };
  }
}
