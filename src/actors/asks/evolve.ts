import type { WithVersion, RigFact } from '../../events/facts.js';
import type { AskInfo } from '../../protocol/asks.js';

export interface AsksState {
  /** The pending asks, those whose answer holds as long as the rig lasts, and the latest others. */
  asks: WithVersion<AskInfo>[];
}

export const NO_ASKS: AsksState = { asks: [] };

const KEPT_SETTLED_ASKS = 20;

const holdsForGood = ({ topic, state }: AskInfo): boolean =>
  state === 'answered' && ['native', 'phone', 'folder'].includes(topic);

export function evolveAsks({ id, asks }: AsksState & { id: string }, event: RigFact): AsksState | undefined {
  const { version, by, at } = event;
  const settle = (askId: string, outcome: Partial<AskInfo>): AsksState => ({
    asks: asks.map((ask) => (ask.id === askId ? { ...ask, ...outcome, version } : ask)),
  });
  switch (event.type) {
    case 'AskOpened': {
      const { ask_id, ...question } = event.data;
      const stale = asks.filter((ask) => ask.state !== 'pending' && !holdsForGood(ask)).slice(0, -KEPT_SETTLED_ASKS);
      const opened = { id: ask_id, rig: id, asked_by: by, asked_at: at, answer: null, answered_by: null, version };
      return { asks: [...asks.filter((ask) => !stale.includes(ask)), { ...opened, ...question, state: 'pending' }] };
    }
    case 'AskAnswered': {
      const { ask_id, answer, picked, expires_at } = event.data;
      return settle(ask_id, { state: 'answered', answer, picked, expires_at, answered_by: by });
    }
    case 'AskClosed':
      return settle(event.data.ask_id, { state: 'closed' });
  }
}
