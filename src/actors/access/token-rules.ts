import type { z } from 'zod';
import { forbidden, invalid } from '../../protocol/errors.js';
import type { Principal, TokenInfo } from '../../protocol/principal.js';
import type { tokenRequest } from '../../protocol/requests.js';
import { may, requireRight } from '../../protocol/rights.js';
import { OWNER } from './owner.js';

const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** The principal that a new token would stand for. `others` are the live tokens of its workspace. No one can grant more than they have. */
export function principalOfToken(
  caller: Principal,
  request: z.output<typeof tokenRequest>,
  others: readonly Principal[],
): Principal {
  const { name, kind } = request;
  const wanted: Principal = {
    name,
    kind,
    role: request.role ?? 'member',
    workspace: request.workspace ?? caller.workspace,
    conversation: request.conversation ?? caller.conversation,
    person: kind === 'agent' ? (request.person ?? caller.name) : null,
    worktree: request.worktree ?? null,
    allow: request.allow ?? [],
    host_ports: request.host_ports ?? [],
    repositories: request.repositories ?? [],
    ...(request.local_worktree && { local_worktree: request.local_worktree }),
    ...(request.include?.length && { include: request.include }),
    ...(request.phones?.length && { phones: request.phones }),
    ...(request.lasting && kind === 'agent' && { lasting: true }),
  };

  requireRight(caller, 'make_agent_tokens');
  if (wanted.workspace !== caller.workspace) requireRight(caller, 'all_workspaces');
  if (wanted.worktree !== null || wanted.host_ports.length > 0) requireRight(caller, 'grant_host');
  if (wanted.include && !wanted.local_worktree) requireRight(caller, 'grant_host');
  if (wanted.person === OWNER.name && caller.name !== OWNER.name)
    throw forbidden('Only the owner can make an agent whose responsible person is the owner.');
  if (caller.conversation !== null && wanted.conversation !== caller.conversation)
    throw forbidden('A token for one conversation can make tokens for that conversation only.');
  if (!may(caller, 'make_tokens') && (wanted.person !== caller.name || wanted.role === 'admin')) {
    throw forbidden('A member can make tokens only for their own agents, as members or viewers. Ask an admin.');
  }

  if (kind === 'person' && request.person)
    throw invalid('person: only an agent has a responsible person. Leave this field out.');
  // Only the agents of two people may have one name: the log shows each with its person.
  const isOthersAgent = ({ person }: Principal): boolean =>
    kind === 'agent' && person !== null && person !== wanted.person;
  const namesake = others.find(
    (other) => sameName(other.name, name) && !isOthersAgent(other) && (other.name !== name || other.kind !== kind),
  );
  if (namesake) {
    const whose = namesake.person === null ? 'a person' : `an agent of ${namesake.person}`;
    throw invalid(`name: "${namesake.name}" is already ${whose} in this workspace. Choose another name.`);
  }
  if (others.some((other) => other.kind === 'agent' && other.name === wanted.person)) {
    throw invalid(`person: "${wanted.person}" is an agent, and only a person can be responsible for an agent.`);
  }
  return wanted;
}

/** Whether the caller may list and revoke that token. */
export function canManage(caller: Principal, token: TokenInfo): boolean {
  if (may(caller, 'all_workspaces')) return true;
  if (!may(caller, 'make_agent_tokens') || token.role === 'owner' || token.workspace !== caller.workspace) return false;
  if (caller.conversation !== null && token.conversation !== caller.conversation) return false;
  return may(caller, 'make_tokens') || (token.person ?? token.name) === caller.name;
}
