import { eventsOf, type EventStore } from '../../events/store/store.js';
import type { RigFact } from '../../events/facts.js';
import { rigStream } from '../../events/streams.js';
import type { NotUndone } from '../../protocol/checkpoints.js';
import type { GuestText } from '../../protocol/model-text.js';

/** A reply names at most this many of each. */
const MAX_NAMED = 100;

/** What the rig has done to the outside since that version. */
export async function notUndoneSince(store: EventStore, id: string, version: number): Promise<NotUndone> {
  const pushes: NotUndone['pushes'] = [];
  const hosts = new Set<string>();
  for await (const stored of eventsOf(store, rigStream(id), version)) {
    const event = stored as RigFact;
    if (event.type === 'EgressAllowed' && hosts.size < MAX_NAMED) hosts.add(`${event.data.host}:${event.data.port}`);
    if (event.type === 'GitPushed')
      pushes.push({ repository: event.data.repository, ref: event.data.ref, commit: event.data.new_commit });
  }
  return { pushes: pushes.slice(-MAX_NAMED), hosts: [...hosts].sort() };
}

/** The guest chose the names of refs and hosts, so they are kept apart from the sentence. */
export function describeNotUndone({ pushes, hosts }: NotUndone): { lines: string[]; text: GuestText } {
  const listed = [
    ...pushes.map(({ repository, ref, commit }) => `pushed ${ref} (${commit.slice(0, 12)}) to ${repository}`),
    ...hosts.map((host) => `reached ${host}`),
  ];
  return {
    lines:
      listed.length > 0
        ? ['A rewind cannot undo what the rig has done outside since then, which is listed under "not undone".']
        : [],
    text: { label: 'not undone', text: listed.join('\n') },
  };
}
