import type { WithVersion, RigFact } from '../../events/facts.js';
import type { RigEventData } from '../../events/streams.js';
import { type Author, sameAuthor } from '../../protocol/principal.js';

/** What agents have been told, so that each hears of a change once. */
export interface RepliesState {
  /** The last reply to each agent. */
  replies: WithVersion<{ agent: Author }>[];
  /** The last time that control ended. */
  handback: WithVersion<RigEventData<'ControlReleased'>> | null;
  /** The version at which Rigyard's process in the guest was last restarted, or 0. */
  agentRestartedAt: number;
}

export const NO_REPLIES: RepliesState = { replies: [], handback: null, agentRestartedAt: 0 };

export function evolveReplies({ replies }: RepliesState, event: RigFact): Partial<RepliesState> | undefined {
  const { by, version } = event;
  switch (event.type) {
    case 'ActionEnded':
      if (by.kind !== 'agent' || event.data.unread) return undefined;
      return { replies: [...replies.filter(({ agent }) => !sameAuthor(agent, by)), { agent: by, version }] };
    case 'ControlReleased':
      return { handback: { ...event.data, version } };
    case 'RigReconnected':
      return event.data.lost_programs ? { agentRestartedAt: version } : undefined;
  }
}
