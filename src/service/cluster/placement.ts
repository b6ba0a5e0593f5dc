import type { z } from 'zod';
import { OnOtherHost } from '../../actors/capacity/admission.js';
import { bytesOn, hostsOf } from '../../actors/cluster/claims.js';
import { HostUnreachable } from '../../actors/cluster/peers.js';
import { type ClusterHost, isResponsive } from '../../actors/cluster/roster.js';
import { Outage } from '../../events/store/store.js';
import { pause } from '../../actors/host/pause.js';
import { errnoOf, RigyardError } from '../../protocol/errors.js';
import { DEFAULT_WORKSPACE, type Principal } from '../../protocol/principal.js';
import type { openRequest } from '../../protocol/requests.js';
import type { RigStatus } from '../../protocol/rig.js';
import type { Actors } from '../create-actors.js';
import { requireOwnConversation } from '../rig/open-rules.js';
import type { Opener } from '../rig/opener.js';

const ROOM_POLL_MS = 500;

type Request = z.output<typeof openRequest>;

type Parts = Pick<Actors, 'core' | 'workspaces' | 'policy' | 'calls'> & { opener: Opener };

/** Chooses the host of a new rig from the last heartbeats. The claim on that host makes the final decision. */
export class Placement {
  constructor(private readonly parts: Parts) {}

  /** With `wait_for_room`, a refusal for lack of room is tried again until then, or until the caller has gone. */
  async open(caller: Principal, request: Request, signal?: AbortSignal): Promise<RigStatus> {
    const { clock } = this.parts.core;
    for (let leftMs = request.wait_for_room ?? 0; ; leftMs -= ROOM_POLL_MS) {
      try {
        return await this.openNow(caller, request);
      } catch (error) {
        if (leftMs <= 0 || !(await this.mayPass(error, request))) throw error;
      }
      await pause(clock, ROOM_POLL_MS);
      signal?.throwIfAborted();
    }
  }

  /** Whether the rig could open once others have closed. */
  private async mayPass(error: unknown, { memory, surface }: Request): Promise<boolean> {
    if (errnoOf(error) !== 'memory_short') return errnoOf(error) === 'over_quota';
    const { lease, surfaces } = this.parts.core;
    const bytes = memory ?? surfaces.get(surface)?.memoryBytes ?? 0;
    return (await lease.refresh()).some(({ memoryBudgetBytes }) => bytes <= memoryBudgetBytes);
  }

  private async openNow(caller: Principal, request: Request): Promise<RigStatus> {
    const { core, opener, calls } = this.parts;
    const conversation = request.conversation ?? caller.conversation;
    requireOwnConversation(caller, conversation);
    const { homes, others } = await this.candidates(caller, request, conversation);
    const left = [...homes, ...others];
    const refusals = new Map<string, RigyardError>();
    for (let host = left.shift(), redirects = 0; host !== undefined; host = left.shift()) {
      try {
        const among = left.filter((id) => !refusals.has(id));
        if (host === core.lease.id) return await opener.open(caller, request, among);
        return await calls.on(host, 'open', { caller, request, among });
      } catch (error) {
        if (error instanceof OnOtherHost) {
          // The rig on the other host may have closed meanwhile, so this host is tried again after it.
          if (refusals.has(error.host) || ++redirects > 10)
            throw (
              refusals.get(error.host) ??
              new RigyardError(
                'busy',
                'No host could be chosen, because rigs of this conversation keep opening and closing on others. Try again.',
              )
            );
          homes.push(error.host);
          left.splice(0, left.length, error.host, host, ...left.filter((id) => id !== error.host));
        } else if (error instanceof RigyardError && mayGoElsewhere(error, homes.includes(host), request))
          refusals.set(host, error);
        else throw error;
      }
    }
    const all = [...refusals.values()];
    throw (
      all.find(({ code }) => code === 'memory_short') ??
      all[0] ??
      new RigyardError(
        'unavailable',
        'Every host that could run this rig is draining or down. `rigyard host ls` lists them, and `rigyard host resume` ends a drain.',
      )
    );
  }

  /** The hosts of its conversation, and then the others: this one if it has room, and else the one with most. */
  private async candidates(
    caller: Principal,
    request: Request,
    conversation: string | null,
  ): Promise<Record<'homes' | 'others', string[]>> {
    const { core, workspaces } = this.parts;
    const { lease, claims, surfaces } = core;
    const [members, held, { drained }] = await Promise.all([
      lease.refresh(),
      claims.all(),
      workspaces.get(DEFAULT_WORKSPACE),
    ]);
    const able = this.able(caller, request, members);
    const together = hostsOf({ workspace: caller.workspace, conversation }, held);
    const bytes = request.memory ?? surfaces.get(request.surface)?.memoryBytes ?? 0;
    const rank = ({ id, memoryBudgetBytes }: ClusterHost): number => {
      const free = memoryBudgetBytes - bytesOn(id, held);
      return id === lease.id && free >= bytes ? Number.MAX_SAFE_INTEGER : free;
    };
    const takesNew = (each: ClusterHost): boolean =>
      !drained.includes(each.id) && (each.id === lease.id || (isResponsive(each) && !each.onDemand));
    const ids = (hosts: ClusterHost[]): string[] => hosts.sort((a, b) => rank(b) - rank(a)).map(({ id }) => id);
    const open = able.filter((each) => together.includes(each.id) || takesNew(each));
    const holder = members.length > 1 ? await this.parts.opener.holderOfMachine(caller, request) : undefined;
    const chosen = open.some(({ id }) => id === holder) ? open.filter(({ id }) => id === holder) : open;
    return {
      homes: ids(chosen.filter(({ id }) => together.includes(id))),
      others: ids(chosen.filter(({ id }) => !together.includes(id))),
    };
  }

  /** The hosts that have what the request needs. If none has, this host is returned, and says what it lacks. */
  private able(caller: Principal, request: Request, members: readonly ClusterHost[]): ClusterHost[] {
    const { core, policy } = this.parts;
    const { id, card } = core.lease;
    const backend = core.devices.has(request.surface) ? request.surface : request.backend;
    // A folder, a host port or a native shell belongs to the computer that got the request.
    const isBound =
      Boolean(request.worktree ?? caller.worktree) ||
      [...(request.host_ports ?? []), ...caller.host_ports].length > 0 ||
      core.backends.get(backend ?? policy.defaultBackend)?.enclosure === 'none';
    const able = members.filter(
      (each) =>
        (each.state === 'up' || each.id === id) &&
        each.surfaces.includes(request.surface) &&
        (!backend || each.backends.includes(backend)) &&
        (!isBound || each.machine === card.machine),
    );
    return able.length > 0 ? able : members.filter((each) => each.id === id);
  }
}

/**
 * Whether to try another host after this error. A conversation is split only if its host lacks the surface, backend or
 * device.
 */
function mayGoElsewhere(error: RigyardError, isHome: boolean, { device }: Request): boolean {
  if (error instanceof HostUnreachable && error.sent) return false;
  if (error instanceof Outage || error.code === 'memory_short') return !isHome;
  return error.code === 'unavailable' || (error.code === 'not_found' && Boolean(device));
}
