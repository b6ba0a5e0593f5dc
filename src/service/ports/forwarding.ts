import pLimit from 'p-limit';
import type { z } from 'zod';
import { requireMayChange } from '../../actors/access/permissions.js';
import { requireRoomForForward } from '../../actors/ports/decide.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { PortInfo } from '../../protocol/ports.js';
import type { Principal } from '../../protocol/principal.js';
import type { forwardRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';
import { networkOf } from '../egress/egress.js';
import type { Rigs } from '../rig/rigs.js';

/** Forwards the ports of rigs. Each call returns all the ports of that rig. */
export class Forwarding {
  /** The limit on forwards is checked before a port is bound, so changes take turns. */
  private readonly inTurn = pLimit(1);

  constructor(private readonly rigs: Rigs) {}

  async list(caller: Principal, id: string): Promise<PortInfo[]> {
    return (await this.rigs.find(caller, id)).live?.network?.ports() ?? [];
  }

  forward(caller: Principal, id: string, port: number, request: z.output<typeof forwardRequest>): Promise<PortInfo[]> {
    return this.change(caller, id, (live) => {
      requireRoomForForward(live.rig, port);
      return networkOf(live).forward(caller, port, request);
    });
  }

  release(caller: Principal, id: string, port: number): Promise<PortInfo[]> {
    return this.change(caller, id, (live) => networkOf(live).release(caller, port));
  }

  private async change(caller: Principal, id: string, work: (live: LiveRig) => Promise<void>): Promise<PortInfo[]> {
    const live = await this.rigs.live(caller, id);
    requireRight(caller, 'share_ports');
    requireMayChange(live.rig, caller);
    await this.inTurn(work, live);
    return networkOf(live).ports();
  }
}
