import { randomBytes } from 'node:crypto';
import type { z } from 'zod';
import type { OpenOrder } from '../../actors/capacity/open-order.js';
import { endOf, ruleSetOf } from '../../actors/egress/rule-set.js';
import type { KeptCheckpoint } from '../../actors/snapshots/evolve.js';
import type { Origin } from '../../events/rig.js';
import type { Heritage } from '../../events/snapshots.js';
import { authorOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import type { openRequest } from '../../protocol/requests.js';
import { may } from '../../protocol/rights.js';
import { grantedWorktree, isGrantedFolder } from '../access/worktree-grant.js';

/** A snapshot, and what a copy inherits with it. `name` is the checkpoint's. */
export interface Source {
  heritage: Heritage;
  snapshot: string;
  version: number;
  name: string | null;
}

export type CopySpec = Omit<OpenOrder['spec'], 'slot' | 'recorded'>;

/** A slot that no rig has had, so an agent that names it gets that fork, or hears that the fork is gone. */
export const freshSlot = (): string => `fork-${randomBytes(3).toString('hex')}`;

function originOf({ heritage: { rig, family, agent_opened, hands }, snapshot, version, name }: Source): Origin {
  return { rig, version, checkpoint: name, starting_point: false, snapshot, family, agent_opened, hands };
}

/**
 * A fork reaches the same hosts as its parent. It gets credentials as any rig of its opener would: a person's own, and
 * for an agent only those of the repositories that it was given. Forking a rig does not grant its host folder.
 */
export function forkSpec(caller: Principal, source: Source, worktreeRoots: readonly string[]): CopySpec {
  const {
    spec,
    hands: [opener],
  } = source.heritage;
  const isOwn = caller.kind === 'person' || (opener !== undefined && sameAuthor(opener, authorOf(caller)));
  const repositories = spec.repositories.filter((url) => isOwn || caller.repositories.includes(url));
  const isLent = spec.worktree !== null && !isGrantedFolder(caller, spec.worktree, worktreeRoots);
  const folder_lent_by = isLent ? (spec.folder_lent_by ?? opener) : undefined;
  return { ...spec, repositories, folder_lent_by, origin: originOf(source) };
}

/**
 * The owner granted the folder and host ports to the first rig only. Whoever opens a kept checkpoint needs their own
 * grant.
 */
export async function reopenedSpec(
  caller: Principal,
  kept: KeptCheckpoint,
  worktreeRoots: readonly string[],
): Promise<CopySpec> {
  const spec = forkSpec(caller, kept, worktreeRoots);
  const worktree = spec.worktree && (await grantedWorktree(caller, spec.worktree, worktreeRoots).catch(() => null));
  const granted = may(caller, 'grant_host') ? {} : { include: undefined, host_ports: [] };
  return { ...spec, worktree, folder_lent_by: undefined, ...granted };
}

/** False if the request asks for another image, backend, memory or processors than the starting point has, or for a fresh rig. */
export function fitsStartingPoint(
  { heritage: { spec } }: KeptCheckpoint,
  request: z.output<typeof openRequest>,
): boolean {
  const { fresh, image, backend, memory, cpus } = request;
  return (
    !fresh &&
    !image &&
    (backend ?? spec.backend) === spec.backend &&
    (memory ?? spec.memory_bytes) === spec.memory_bytes &&
    (cpus ?? spec.cpus) === spec.cpus
  );
}

/** Whether the caller may use the checkpoint as a starting point of their own, without showing a private rig's files. */
export function isOwnStart(caller: Principal, kept: KeptCheckpoint, request: z.output<typeof openRequest>): boolean {
  const staysPrivate = !kept.heritage.spec.private || Boolean(request.private || request.agent);
  return sameAuthor(kept.kept_by, authorOf(caller)) && staysPrivate;
}

/** A new rig as it was asked for, but with the starting point's machine, rules and marks. */
export function startingSpec(asked: OpenOrder['spec'], kept: KeptCheckpoint): OpenOrder['spec'] {
  const { backend, enclosure, image, memory_bytes, cpus, allow, worktree } = kept.heritage.spec;
  const rules = ruleSetOf([...allow, ...asked.allow], (rule) =>
    endOf(asked.allow.includes(rule) ? asked : kept.heritage.spec, rule),
  );
  const origin: Origin = { ...originOf(kept), starting_point: true, family: null };
  if (asked.worktree ?? asked.local_worktree ?? asked.repository)
    origin.held_project = asked.worktree !== null && asked.worktree === worktree ? 'same' : 'other';
  const user = asked.user ?? kept.heritage.spec.user;
  return { ...asked, user, backend, enclosure, image, memory_bytes, cpus, ...rules, origin };
}
