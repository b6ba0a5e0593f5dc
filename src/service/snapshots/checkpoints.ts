import { requireMayChange } from '../../actors/access/permissions.js';
import type { RigAudience } from '../../actors/access/rig-audience.js';
import type { ActOptions } from '../../actors/actions/action-call.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import { allCheckpointsOf, noSuchCheckpoint, requireMayChangeKept } from '../../actors/snapshots/decide.js';
import type { KeptCheckpoint } from '../../actors/snapshots/evolve.js';
import { heritageOf } from '../../actors/snapshots/heritage.js';
import { Outage } from '../../events/store/store.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import type { CheckpointInfo } from '../../protocol/checkpoints.js';
import type { Principal } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import { requireRight } from '../../protocol/rights.js';
import { termsOfKept } from '../access/rig-access.js';
import type { Actors } from '../create-actors.js';
import { isHere, requireOwnConversation } from '../rig/open-rules.js';
import { requireAllowed } from '../rig/rig-policy.js';
import type { SnapshotParts } from './actions.js';
import { checkpointInfoOf, keptInfoOf } from './checkpoint-info.js';
import type { Place } from './copies.js';
import { reopenedSpec } from './copy-spec.js';
import type { Forks } from './forks.js';

/** A checkpoint is of a live rig, or kept, or both. */
interface Found {
  info: CheckpointInfo;
  snapshot: string;
  /** Who reaches the rig that it was made of. */
  terms: RigAudience;
  /** That rig, if it runs on this host. */
  own?: LiveRig;
  kept?: KeptCheckpoint;
}

type Parts = SnapshotParts &
  Pick<Actors, 'workspaces' | 'rigAccess' | 'kept' | 'lives' | 'unfinished'> & { forks: Forks };

const outOfReach = (): Outage =>
  new Outage('This checkpoint is on a host that is down or cut off. Try again when it is back.');

/** The checkpoints that exist, and what is done with one that is made. */
export class Checkpoints {
  constructor(private readonly parts: Parts) {}

  /** Oldest first. With `automatic` it lists steps, and otherwise named and kept checkpoints. */
  async list(caller: Principal, rig?: string, automatic = false): Promise<CheckpointInfo[]> {
    const isListed = ({ info, kept }: Found): boolean =>
      automatic ? info.automatic : !info.automatic || kept !== undefined;
    return (await this.visible(caller))
      .flatMap((found) => (found.info.rig === (rig ?? found.info.rig) && isListed(found) ? [found.info] : []))
      .sort((a, b) => a.made_at.localeCompare(b.made_at));
  }

  /** Keeps a checkpoint beyond its rig's end, or gives a kept one a new expiry. */
  async keep(caller: Principal, id: string, forMs: number): Promise<CheckpointInfo> {
    const { core, snapshots, kept, workspaces } = this.parts;
    const found = await this.find(caller, id);
    requireRight(caller, 'keep_checkpoints');
    if (found.own && !found.kept) requireMayChange(found.own.rig, caller);
    await using _held = snapshots.hold(found.snapshot);
    if (!found.kept && !found.own) throw outOfReach();
    if (!found.kept || isHere(core, found.kept)) await core.snapshots.flush(found.snapshot);
    await workspaces.send(caller, found.info, { type: 'KeepCheckpoint', caller, id, forMs, rig: found.own?.rig });
    const { info } = await this.find(caller, id);
    await kept.expiring.run();
    return info;
  }

  /** New rigs of its surface and engine start from it, or from their image again. */
  async setStartingPoint(caller: Principal, id: string, on: boolean): Promise<CheckpointInfo> {
    const found = await this.find(caller, id);
    requireRight(caller, 'set_starting_points');
    await this.parts.workspaces.send(caller, found.info, { type: 'SetStartingPoint', id, on });
    return (await this.find(caller, id)).info;
  }

  async remove(caller: Principal, id: string): Promise<CheckpointInfo> {
    const { info, own, kept } = await this.find(caller, id);
    if (kept) requireMayChangeKept(caller, kept);
    else if (!own) throw outOfReach();
    await own?.mailbox.send({ type: 'RemoveCheckpoint', caller, id });
    if (kept) await this.parts.workspaces.send(caller, info, { type: 'ReleaseCheckpoint', id });
    await this.parts.snapshots.sweep();
    return info;
  }

  /** Opens a rig from a checkpoint. While its rig is live this is a fork, unless a person opens a kept one. */
  async open(
    caller: Principal,
    id: string,
    place: Place,
    options: ActOptions & { signal: AbortSignal },
  ): Promise<RigStatus> {
    const { core, forks, copies, snapshots, policy } = this.parts;
    const { info, own, kept, snapshot } = await this.find(caller, id);
    requireOwnConversation(caller, place.conversation ?? info.conversation);
    await using _held = snapshots.hold(snapshot);
    if (!kept || (own && caller.kind === 'agent')) {
      const { rigs } = await forks.fork(caller, info.rig, { ...place, checkpoint: id }, options);
      return rigs[0] as RigStatus;
    }
    if (!isHere(core, kept)) throw outOfReach();
    requireAllowed(policy, kept.heritage.spec.backend);
    const heritage = own ? heritageOf(own.rig) : kept.heritage;
    const spec = await reopenedSpec(caller, { ...kept, heritage }, policy.worktreeRoots);
    const [live] = await copies.open(await copies.orderFor(caller, kept, place, spec), 1, options.signal);
    return rigInfoOf((live as LiveRig).rig);
  }

  private async visible(caller: Principal): Promise<Found[]> {
    const { core, unfinished } = this.parts;
    const found = new Map<string, Found>();
    for (const rig of (await unfinished()).filter(({ spec }) => spec.host.id !== core.lease.id))
      for (const each of allCheckpointsOf(rig))
        found.set(each.checkpoint_id, { info: checkpointInfoOf(rig, each), snapshot: each.snapshot, terms: rig });
    for (const kept of await this.parts.kept.all())
      found.set(kept.checkpoint_id, {
        info: keptInfoOf(kept),
        snapshot: kept.snapshot,
        terms: termsOfKept(kept),
        kept,
      });
    for (const live of this.parts.lives.all()) {
      for (const checkpoint of allCheckpointsOf(live.rig)) {
        const unkept = { info: checkpointInfoOf(live.rig, checkpoint), snapshot: checkpoint.snapshot, terms: live.rig };
        const known = found.get(checkpoint.checkpoint_id) ?? unkept;
        const { automatic, action_id, action, previous } = unkept.info;
        const info = { ...known.info, automatic, action_id, action, previous };
        found.set(checkpoint.checkpoint_id, { ...known, info, own: live });
      }
    }
    return [...found.values()].filter(({ terms }) => this.parts.rigAccess.sees(caller, terms));
  }

  private async find(caller: Principal, id: string): Promise<Found> {
    const found = (await this.visible(caller)).find(({ info }) => info.id === id);
    if (!found) throw noSuchCheckpoint();
    this.parts.rigAccess.requireReach(caller, found.terms);
    return found;
  }
}
