import { DEFAULT_WORKSPACE, type Principal } from '../../protocol/principal.js';

/** A person with no folder, hosts or ports granted to their token. */
export function personPrincipal(name: string, { workspace, role }: Pick<Principal, 'workspace' | 'role'>): Principal {
  const grants = { worktree: null, allow: [], host_ports: [], repositories: [] };
  return { name, kind: 'person', role, workspace, conversation: null, person: null, ...grants };
}

export const OWNER = personPrincipal('owner', { workspace: DEFAULT_WORKSPACE, role: 'owner' });
