import type { Rig } from '../../actors/rig/rig.js';
import { allCheckpointsOf } from '../../actors/snapshots/decide.js';
import type { RigSpec } from '../../events/rig.js';
import { rigStream } from '../../events/streams.js';
import type { Projector } from '../../projections/projector.js';
import type { Actors } from '../create-actors.js';

type Parts = Pick<Actors, 'core' | 'lives' | 'kept' | 'rescues'> & { rigs: Projector<readonly Rig[]> };

/**
 * Finds the other host that should answer a request. Each method returns undefined if this host can, or if that one is
 * gone.
 */
export class HostLocator {
  constructor(private readonly parts: Parts) {}

  /** Any host can answer for a rig that is over, unless the request needs a recording that is in one host's home. */
  async ofRig(id: string, needsBlobs: boolean): Promise<string | undefined> {
    const { core, lives, rigs } = this.parts;
    if (lives.get(id) || !core.lease.isShared) return undefined;
    const isIt = (rig: Rig): boolean => rig.id === id;
    const live = rigs.latest.find(isIt) ?? (await rigs.read()).find(isIt);
    if (live) return this.other(live.spec.host.id);
    if (!needsBlobs) return undefined;
    const [first] = await core.store.readStream(rigStream(id), 0, 1);
    const host = await this.other((first?.data as RigSpec | undefined)?.host.id);
    const shared = host && core.lease.card.sharesBlobs && (await core.lease.find(host))?.sharesBlobs;
    return shared ? undefined : host;
  }

  /** `id` is a rescue's, or that of the rig which it is from. */
  async ofRescue(id: string): Promise<string | undefined> {
    const { core, lives, rescues } = this.parts;
    return core.lease.isShared && !lives.get(id) ? this.other(await rescues.hostOf(id)) : undefined;
  }

  async ofCheckpoint(id: string): Promise<string | undefined> {
    const { core, rigs, kept } = this.parts;
    if (!core.lease.isShared) return undefined;
    const isIt = ({ checkpoint_id }: { checkpoint_id: string }): boolean => checkpoint_id === id;
    const source =
      (await rigs.read()).find((rig) => allCheckpointsOf(rig).some(isIt)) ?? (await kept.all()).find(isIt)?.heritage;
    return this.other(source?.spec.host.id);
  }

  private async other(host: string | undefined): Promise<string | undefined> {
    const { lease } = this.parts.core;
    if (host === undefined || host === lease.id) return undefined;
    return (await lease.find(host))?.state === 'up' ? host : undefined;
  }
}
