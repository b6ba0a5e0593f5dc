import { availableParallelism } from 'node:os';
import type { z } from 'zod';
import { choose, type Core } from '../../actors/core.js';
import type { Backend, DeviceBackend } from '../../actors/host/machine.js';
import type { KeptCheckpoint } from '../../actors/snapshots/evolve.js';
import type { Surface } from '../../plugin/surface.js';
import { forbidden, invalid } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import type { openRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';
import { formatDuration } from '../../protocol/units.js';
import { grantedWorktree } from '../access/worktree-grant.js';
import { requireAllowed, type RigPolicy } from './rig-policy.js';

type Request = z.output<typeof openRequest>;

/** Throws unless the caller may open a rig there. */
export function requireOwnConversation(caller: Principal, conversation: string | null): void {
  requireRight(caller, 'change_rigs');
  if (caller.conversation !== null && conversation !== caller.conversation)
    throw forbidden(`conversation: this token is for "${caller.conversation}" only.`);
}

/** The coding agent that the rig is for. */
export function agentFor(
  caller: Principal,
  request: Request,
  rig: { conversation: string | null; backend: Backend | DeviceBackend; surface: Surface },
): string | undefined {
  if (!request.agent) return undefined;
  requireRight(caller, 'run_agents');
  if (rig.backend.enclosure === 'none' || !rig.surface.repositoriesOf)
    throw invalid('agent: it runs with no prompts, so it needs a terminal rig that is enclosed. Use qemu or jail.');
  if (rig.conversation === null) throw invalid('agent: its browser and desktop need a conversation. Name one.');
  if (request.private === false) throw invalid("private: an agent's rig may hold a login, so it is always private.");
  return request.agent;
}

/** A snapshot stays on the host that made it. */
export function isHere({ lease }: Core, { heritage }: KeptCheckpoint): boolean {
  return heritage.spec.host.id === lease.id;
}

export function engineFor({ name, engines }: Surface, { engine }: Request): string | null {
  if (!engine) return engines?.[0] ?? null;
  if (!engines) throw invalid(`engine: a ${name} rig has no engines to choose from. Leave this field out.`);
  return choose(new Map(engines.map((each) => [each, each])), 'engine', engine);
}

export function requireShellFor({ name, actions }: Surface, { user, env }: Request): void {
  const field = user ? 'user' : Object.keys(env ?? {}).length > 0 && 'env';
  if (field && !('exec' in actions)) throw invalid(`${field}: a ${name} rig runs no commands. Leave this field out.`);
}

export function cpusFor({ name, enclosure }: Backend | DeviceBackend, { cpus }: Request): number | undefined {
  if (!cpus) return undefined;
  if (enclosure !== 'vm') throw invalid(`cpus: a rig on ${name} has no processors of its own. Leave this field out.`);
  if (cpus > availableParallelism()) throw invalid(`cpus: this host has only ${availableParallelism()}.`);
  return cpus;
}

export function lifetimeFor(longestMs: number, { lifetime }: Request): number {
  if (lifetime && lifetime > longestMs)
    throw invalid(`lifetime: this server lets such a rig live for at most ${formatDuration(longestMs)}.`);
  return lifetime ?? longestMs;
}

/** The repositories for which the gate will add a credential. An agent has only those that it was given. */
export async function ownRepositories(
  caller: Principal,
  request: Request,
  surface: Surface,
  worktree: string | null,
): Promise<string[]> {
  if (!surface.repositoriesOf) return [];
  const given = [...caller.repositories, ...((worktree && (await surface.repositoriesOf(worktree))) || [])];
  const named = [...(request.repositories ?? []), ...(request.repository ? [request.repository] : [])];
  if (caller.kind === 'agent' && request.repositories?.some((url) => !given.includes(url))) {
    throw forbidden('repositories: an agent can name only the repositories of its token and of its worktree.');
  }
  return [...new Set(caller.kind === 'agent' ? given : [...given, ...named])];
}

/** A folder's secrets are its owner's to give: the server's owner, or the person who uploads it. An agent has its token's. */
export function includedBy(
  caller: Principal,
  { include, local_worktree }: Request,
  worktree: string | null,
): string[] | undefined {
  const isGranted =
    worktree === null
      ? Boolean(local_worktree) && local_worktree === caller.local_worktree
      : worktree === caller.worktree;
  const granted = isGranted ? caller.include : undefined;
  if (!include?.length) return granted;
  if (worktree === null && !local_worktree)
    throw invalid('include: it needs a worktree to take the files from. Add one, or leave this field out.');
  if (caller.kind === 'person' && (worktree === null || caller.role === 'owner')) return include;
  if (include.every((path) => granted?.includes(path))) return include;
  throw forbidden("include: only the person whose folder it is can give a rig that folder's secret or ignored files.");
}

export function backendFor(core: Core, policy: RigPolicy, request: Request, surface: Surface): Backend | DeviceBackend {
  const own = core.devices.get(surface.name);
  const backend = own ?? choose(core.backends, 'backend', request.backend ?? policy.defaultBackend);
  if (own && (request.backend ?? own.name) !== own.name)
    throw invalid('backend: a phone has its own backend. Leave this field out.');
  requireAllowed(policy, backend.name);
  if (!own && backend.enclosure === 'none' && !surface.repositoriesOf) {
    throw invalid(
      `backend: a ${surface.name} rig needs its image, and a ${backend.name} rig has none. Use qemu or jail.`,
    );
  }
  if (backend.enclosure === 'none' && (request.allow?.length || request.host_ports?.length)) {
    throw invalid(
      `allow: a ${own ? 'phone' : `${backend.name} rig`} has the host's own network, which no rule limits.`,
    );
  }
  return backend;
}

export async function worktreeFor(
  policy: RigPolicy,
  caller: Principal,
  request: Request,
  surface: Surface,
): Promise<string | null> {
  const sources = [request.worktree, request.local_worktree, request.repository].filter(Boolean);
  // A phone gets no copy, but installs apps from there.
  if (surface.devices && (request.local_worktree || request.repository)) {
    throw invalid(
      "worktree: a phone takes only a folder on the server's host. Open an uploaded folder or a repository in a terminal rig.",
    );
  }
  if (!surface.repositoriesOf && !surface.devices) {
    if (sources.length > 0) throw invalid(`worktree: a ${surface.name} rig holds no project. A terminal rig does.`);
    return null;
  }
  if (sources.length > 1) throw invalid('worktree: a rig starts from one folder or one repository, not from two.');
  if (request.ref && !request.repository)
    throw invalid('ref: it needs a repository to check out. Add one, or leave this field out.');
  const folder = request.worktree ?? (sources.length === 0 ? caller.worktree : null);
  return folder === null ? null : grantedWorktree(caller, folder, policy.worktreeRoots);
}
