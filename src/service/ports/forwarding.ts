import type { z } from 'zod';
import type { RigNetwork } from '../../actors/egress/network.js';
import { refusalOf } from '../../actors/access/permissions.js';
import type { PortInfo } from '../../protocol/ports.js';
import type { Principal } from '../../protocol/principal.js';
import type { forwardRequest } from '../../protocol/requests.js';
import { rightRefusal } from '../../protocol/rights.js';
import { networkOf } from '../egress/egress.js';
import type { Rigs } from '../rig/rigs.js';

/** The ports of rigs. Each call gives all of the rig's. */
export class Forwarding {
  private readonly rigs: Rigs;

  constructor(rigs: Rigs) {
    this.rigs = rigs;
  }

  async list(caller: Principal, id: string): Promise<PortInfo[]> {
    return (await this.rigs.find(caller, id)).live?.network?.ports() ?? [];
  }

  forward(caller: Principal, id: string, port: number, request: z.output<typeof forwardRequest>): Promise<PortInfo[]> {
    return this.change(caller, id, (network) => network.forward(caller, port, request));
  }

  release(caller: Principal, id: string, port: number): Promise<PortInfo[]> {
    return this.change(caller, id, (network) => network.release(caller, port));
  }

  private async change(
    caller: Principal,
    id: string,
    work: (network: RigNetwork) => Promise<void>,
  ): Promise<PortInfo[]> {
    const live = await this.rigs.live(caller, id);
    const refusal = rightRefusal(caller, 'share_ports') ?? refusalOf(live.rig, caller, true);
    if (refusal) throw refusal;
    await work(networkOf(live));
    return networkOf(live).ports();
  }
}
