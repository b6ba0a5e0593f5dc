import { ACCESS_STREAM_PREFIX } from '../access.js';
import { rigOfStream, WORKSPACE_STREAM_PREFIX } from '../streams.js';
import { type Damage, isDamage, mayHaveBeen, nameOfEvent } from './damage.js';
import type { EventStore, StoredEvent } from './store.js';

/** The most damaged events that are named in the server's log. */
const MAX_NAMED = 20;
const NEIGHBOURS = 3;

function consequenceOf(event: StoredEvent<Damage>): string {
  const { stream, version } = event;
  if (stream.startsWith(ACCESS_STREAM_PREFIX) && mayHaveBeen(event, 'TokenRevoked'))
    return " It may have revoked a token, so any earlier token of that workspace that it could have meant is refused. Make new ones; the owner's is renewed.";
  if (stream.startsWith(WORKSPACE_STREAM_PREFIX) && mayHaveBeen(event, 'WorkspaceRulesSet', 'ConversationRulesSet'))
    return ' It may have taken away egress rules, so those that were set before it no longer hold. Set them again.';
  return rigOfStream(stream) !== null && version === 1 ? ' Only the history of that rig can still be read.' : '';
}

export function describeDamage(event: StoredEvent<Damage>): string {
  return `${nameOfEvent(event)} (cursor ${event.cursor}) is damaged, and is passed over.${consequenceOf(event)} \`rigyard audit verify\` checks the whole log.`;
}

/** Names each damaged event as it is first read, and gives it the time and scope of its neighbour in the stream. */
export function reportingDamage(store: EventStore, warn: (message: string) => void): EventStore {
  const named = new Set<string>();

  async function placed(event: StoredEvent): Promise<StoredEvent> {
    if (!isDamage(event)) return event;
    const { stream, version, cursor } = event;
    if (named.size < MAX_NAMED && !named.has(cursor)) {
      named.add(cursor);
      warn(describeDamage(event));
    }
    const around = await store.readStream(stream, Math.max(0, version - 1 - NEIGHBOURS), 2 * NEIGHBOURS + 1);
    const whole = around.filter((each) => !isDamage(each));
    const near = whole.findLast((each) => each.version < version) ?? whole[0];
    if (!near) return event;
    const scope = rigOfStream(stream) === null ? event : near;
    return { ...event, at: near.at, workspace: scope.workspace, conversation: scope.conversation };
  }

  async function allPlaced(reading: Promise<StoredEvent[]>): Promise<StoredEvent[]> {
    const events = await reading;
    for (const [index, event] of events.entries()) if (isDamage(event)) events[index] = await placed(event);
    return events;
  }

  return {
    ...store,
    readStream: (...range) => allPlaced(store.readStream(...range)),
    readAll: (...range) => allPlaced(store.readAll(...range)),
    readAt: (cursors) => allPlaced(store.readAt(cursors)),
    readLast: (stream) => store.readLast(stream).then((last) => last && placed(last)),
  };
}
