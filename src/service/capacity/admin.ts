import type { z } from 'zod';
import { requireWorkspace } from '../../actors/access/permissions.js';
import type { Meter, Reading } from '../../actors/capacity/meter.js';
import { agentQuota, quotaNamed } from '../../actors/capacity/quotas.js';
import type { HostReport } from '../../actors/host/machine.js';
import type { WorkspaceCommand } from '../../actors/workspace/commands.js';
import {
  EVERYONE,
  type Offer,
  type Quota,
  type quotaRequest,
  type ServerInfo,
  type UsageInfo,
} from '../../protocol/admin.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import { may, requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import type { Actors } from '../create-actors.js';

type Parts = Pick<Actors, 'rigAccess' | 'calls' | 'core' | 'lives' | 'workspaces' | 'pool' | 'snapshots' | 'policy'> & {
  host: HostReport;
  meter: Meter;
};

/** The server's state, and each workspace's quotas. */
export class Admin {
  constructor(private readonly parts: Parts) {}

  /** What can be opened, on this host or on any other. */
  async offers(): Promise<Offer[]> {
    const [own, theirs] = await Promise.all([this.parts.host.offers(), this.parts.calls.gather('offers', {})]);
    const offers = new Map<string, Offer>();
    for (const offer of [...own, ...theirs.flatMap(({ value }) => value)]) {
      const kind = JSON.stringify([offer.surface, offer.engine, offer.backend]);
      const known = offers.get(kind);
      if (!known || (offer.available && !known.available)) offers.set(kind, offer);
    }
    return [...offers.values()];
  }

  server(caller: Principal): Promise<ServerInfo> {
    requireRight(caller, 'see_server');
    return this.parts.host.describe(this.parts.lives.rigs().some((rig) => rig.machine?.accelerator === 'tcg'));
  }

  /** The owner's settings say where the bridge comes from, so an admin can approve that file and no other. */
  async installBridge(caller: Principal, surface: string, sha256: string): Promise<Offer[]> {
    requireRight(caller, 'install_bridges');
    const backend = this.parts.core.devices.get(surface);
    if (!backend?.installBridge) throw new RigyardError('not_found', 'Only ios has a bridge to install.');
    await backend.installBridge(sha256);
    await this.parts.workspaces.send(caller, caller.workspace, { type: 'RecordBridge', surface, sha256 });
    return (await this.parts.host.offers()).filter((offer) => offer.surface === surface);
  }

  /** The usage of this host's rigs that the caller can see. */
  async rigUsage(caller: Principal): Promise<UsageInfo['rigs']> {
    const seen = (await this.parts.meter.read()).rigs.filter((rig) => this.parts.rigAccess.sees(caller, rig));
    return seen.map(({ id, cpuPercent, memoryBytes }) => ({ id, cpu_percent: cpuPercent, used_bytes: memoryBytes }));
  }

  /** The usage of the rigs that the caller can see. `rigs` covers all hosts, and the other fields only this one. */
  async usage(caller: Principal): Promise<UsageInfo> {
    requireRight(caller, 'see_server');
    const { meter, pool, snapshots, calls, core, policy } = this.parts;
    const now = await meter.read();
    const seen = ({ rigs }: Reading): Reading['rigs'] => rigs.filter((rig) => this.parts.rigAccess.sees(caller, rig));
    return {
      host: core.lease.card.name,
      memory_budget_bytes: policy.memoryBudgetBytes,
      pool: pool.usage,
      snapshots: await snapshots.usage(),
      rigs: [
        ...(await this.rigUsage(caller)),
        ...(await calls.gather('usage', { caller })).flatMap(({ value }) => value),
      ],
      samples: [...new Set([...meter.samples, now])].map((reading) => ({
        at: isoTime(reading.at),
        used_bytes: seen(reading).reduce((sum, rig) => sum + rig.memoryBytes, 0),
        reserved_bytes: seen(reading).reduce((sum, rig) => sum + rig.reservedBytes, 0),
      })),
    };
  }

  /** An admin gets all the workspace's quotas, and anyone else those that can apply to them. */
  async quotas(caller: Principal, workspace: string): Promise<Quota[]> {
    requireWorkspace(caller, workspace);
    const { quotas } = await this.parts.workspaces.get(workspace);
    if (may(caller, 'see_server')) return quotas;
    const { name, person } = caller;
    const ofAgent = person === null ? undefined : agentQuota(quotas, name, person);
    return [ofAgent, quotaNamed(quotas, person ?? name), quotaNamed(quotas, EVERYONE)].flatMap((each) => each ?? []);
  }

  setQuota(
    caller: Principal,
    workspace: string,
    name: string,
    { rigs, memory }: z.output<typeof quotaRequest>,
  ): Promise<Quota[]> {
    const quota = { name, rigs: rigs ?? null, memory_bytes: memory ?? null };
    return this.changeQuotas(caller, workspace, { type: 'SetQuota', quota });
  }

  removeQuota(caller: Principal, workspace: string, name: string): Promise<Quota[]> {
    return this.changeQuotas(caller, workspace, { type: 'RemoveQuota', name });
  }

  private async changeQuotas(caller: Principal, workspace: string, command: WorkspaceCommand): Promise<Quota[]> {
    requireRight(caller, 'set_quotas', workspace);
    await this.parts.workspaces.send(caller, workspace, command);
    return this.quotas(caller, workspace);
  }
}
