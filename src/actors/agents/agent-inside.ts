import { forbidden } from '../../protocol/errors.js';
import { personOf, type TokenInfo } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import type { Rig } from '../rig/rig.js';

/** Who the coding agent inside a rig is: an agent of the rig's person, for the rig's conversation, with no grants. */
export function agentIn({ id, workspace, conversation, openedBy, openedAt, spec }: Rig): TokenInfo {
  if (spec.agent === undefined || conversation === null) throw forbidden('No coding agent runs in this rig.');
  return {
    id: `inside:${id}`,
    name: `${spec.agent} in ${id}`,
    kind: 'agent',
    role: 'member',
    workspace,
    conversation,
    person: personOf(openedBy),
    worktree: null,
    allow: [],
    host_ports: [],
    repositories: [],
    inside: { rig: id, slot: spec.slot, backend: spec.backend },
    issued_at: isoTime(openedAt),
    expires_at: null,
  };
}
