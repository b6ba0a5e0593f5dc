import { bytesOn, type HeldClaim } from '../../actors/cluster/claims.js';
import { isResponsive } from '../../actors/cluster/roster.js';
import type { Core } from '../../actors/core.js';
import type { Rig } from '../../actors/rig/rig.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import type { HostInfo } from '../../protocol/hosts.js';
import { DEFAULT_WORKSPACE, type Principal, SERVER } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';

/** By its id, or by its name. A host that is up goes before those of that name that are not. */
function hostNamed(hosts: readonly HostInfo[], typed: string): HostInfo {
  const wanted = typed.trim().toLowerCase();
  const called = hosts.filter(({ id, name }) => [id, name.toLowerCase()].includes(wanted));
  const running = called.filter(({ state }) => state === 'up' || state === 'silent');
  const [first, ...rest] = running.length > 0 ? running : called;
  if (!first)
    throw new RigyardError('not_found', `There is no host ${typed.slice(0, 100)}. \`rigyard host ls\` lists them.`);
  if (rest.length === 0) return first;
  const ids = [first, ...rest].map(({ id, address }) => `${id} (${address})`).join(', ');
  throw invalid(`Several hosts are called ${first.name}. Give the id of one: ${ids}.`);
}

/** The servers that share the store, as an admin sees them. */
export class Hosts {
  constructor(
    private readonly core: Core,
    private readonly workspaces: Workspaces,
    private readonly unfinished: () => Promise<readonly Rig[]>,
  ) {}

  async list(caller: Principal): Promise<HostInfo[]> {
    requireRight(caller, 'see_server');
    const { lease, claims, clock } = this.core;
    const [members, held, drained] = await Promise.all([lease.refresh(), claims.all(), this.drained()]);
    const hibernated = (await this.unfinished()).filter(({ state }) => state === 'hibernated');
    const hosts = members.map((member): HostInfo => {
      const { id, name, state, address, version } = member;
      const asleep = hibernated.filter(({ spec }) => spec.host.id === id);
      const isOwn = ({ rig, host, lostBy }: HeldClaim): boolean =>
        host === id && lostBy === null && !hibernated.some((each) => each.id === rig);
      return {
        id,
        name,
        state: state === 'up' && !isResponsive(member) ? 'silent' : state,
        draining: drained.includes(id),
        answering: id === lease.id,
        address,
        version,
        rigs: held.filter(isOwn).length,
        hibernated: asleep.length,
        unmovable: asleep.filter(({ hibernation }) => hibernation?.moveFailure !== undefined).length,
        reserved_bytes: bytesOn(id, held),
        memory_budget_bytes: member.memoryBudgetBytes,
        seen_at: isoTime(clock.now() - member.silentMs),
      };
    });
    return hosts.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  }

  /** A drain lasts across restarts, until it is ended. */
  async setDraining(caller: Principal, typed: string, on: boolean): Promise<HostInfo> {
    requireRight(caller, 'drain_hosts');
    const { id, name } = hostNamed(await this.list(caller), typed);
    await this.workspaces.send(caller, DEFAULT_WORKSPACE, { type: 'SetDraining', host: { host_id: id, name }, on });
    return hostNamed(await this.list(caller), id);
  }

  async noteLost(id: string): Promise<void> {
    const name = this.core.lease.members.find((each) => each.id === id)?.name ?? id;
    await this.workspaces.send(SERVER, DEFAULT_WORKSPACE, { type: 'RecordLostHost', host: { host_id: id, name } });
  }

  /** Throws unless a load balancer should send callers here. Anyone may ask, so it gives no detail. */
  async requireReady(): Promise<void> {
    const { id, trouble } = this.core.lease;
    const drained = await this.drained().catch(() => undefined);
    if (!drained || trouble !== undefined) throw new RigyardError('unavailable', 'The database cannot be reached.');
    if (drained.includes(id)) throw new RigyardError('unavailable', 'This host is draining.');
  }

  private async drained(): Promise<string[]> {
    return (await this.workspaces.get(DEFAULT_WORKSPACE)).drained;
  }
}
