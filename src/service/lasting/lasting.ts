import { requireLive } from '../../actors/access/permissions.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import type { RigPolicy } from '../rig/rig-policy.js';
import type { Rigs } from '../rig/rigs.js';

/** Makes rigs lasting, and hibernates them. */
export class Lasting {
  constructor(private readonly parts: { rigs: Rigs; policy: RigPolicy }) {}

  /** Resolves once the rig's disk would survive a power cut. */
  async make(caller: Principal, id: string, signal: AbortSignal): Promise<RigStatus> {
    const live = await this.parts.rigs.live(caller, id);
    await live.booted(signal);
    await live.makeLasting(caller, this.parts.policy.lastingLifetimeMs);
    await live.settled();
    return rigInfoOf(live.rig);
  }

  /** Resolves once the machine is on disk, and its processes are gone. */
  async hibernate(caller: Principal, id: string, signal: AbortSignal): Promise<RigStatus> {
    const live = await this.parts.rigs.live(caller, id);
    await live.booted(signal);
    await live.mailbox.send({ type: 'Hibernate', caller });
    const rig = await live.mailbox.until(({ state }) => state !== 'hibernating', signal);
    requireLive(rig);
    const failure = rig.hibernating?.failure;
    if (failure) throw new RigyardError(failure.code, `${failure.reason} The rig runs on.`);
    await live.settled();
    return rigInfoOf(rig);
  }
}
