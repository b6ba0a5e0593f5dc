import { refusalOf } from '../../actors/access/permissions.js';
import type { RigAudience } from '../../actors/access/rig-audience.js';
import type { RigCheckpoint } from '../../actors/rig/affairs.js';
import type { ActOptions } from '../../actors/rig/chokepoint.js';
import { NOTHING, record, refuse } from '../../actors/rig/decision.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { Rig } from '../../actors/rig/rig.js';
import { heritageOf, type KeptCheckpoint } from '../../actors/snapshots/heritage.js';
import type { KeptCheckpoints } from '../../actors/snapshots/kept-checkpoints.js';
import { Outage } from '../../events/store/store.js';
import type { WorkspaceEvent } from '../../events/streams.js';
import type { CheckpointInfo } from '../../protocol/checkpoints.js';
import { RigyardError } from '../../protocol/errors.js';
import { authorOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import { may, requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { type RigAccess, termsOfKept } from '../access/rig-access.js';
import { isHere, requireOwnConversation } from '../rig/opener.js';
import { requireAllowed } from '../rig/rig-policy.js';
import { checkpointInfoOf, keptInfoOf } from './checkpoint-info.js';
import { reopenedSpec } from './descent.js';
import type { Forks, ForkSources, Place } from './forks.js';

/** A checkpoint is of a live rig, or kept, or both. */
interface Found {
  info: CheckpointInfo;
  snapshot: string;
  /** Those of the rig that it was made of. */
  terms: RigAudience;
  own?: { live: LiveRig; checkpoint: RigCheckpoint };
  kept?: KeptCheckpoint;
}

type Sources = ForkSources & {
  access: RigAccess;
  forks: Forks;
  kept: KeptCheckpoints;
  lives: () => LiveRig[];
  unfinished: () => Promise<readonly Rig[]>;
};

const forbidden = (detail: string): RigyardError => new RigyardError('forbidden', detail);
const noSuchCheckpoint = (): RigyardError =>
  new RigyardError(
    'not_found',
    'There is no such checkpoint. One goes when its rig closes, or if kept when it expires.',
  );

const outOfReach = (): Outage =>
  new Outage('This checkpoint is on a host that is down or cut off. Try again when it is back.');

function requireKeeper(caller: Principal, { kept_by, starting_point }: KeptCheckpoint): void {
  if (
    may(caller, 'overrule') ||
    (!starting_point && sameAuthor(kept_by, authorOf(caller)) && may(caller, 'keep_checkpoints'))
  )
    return;
  const who = starting_point
    ? 'It is a starting point, so only an admin'
    : `${kept_by.name} keeps it. Only they or an admin`;
  throw forbidden(`${who} can change or remove this checkpoint.`);
}

/** The checkpoints that exist, and what is done with one that is made. */
export class Checkpoints {
  private readonly sources: Sources;

  constructor(sources: Sources) {
    this.sources = sources;
  }

  /** Oldest first. */
  async list(caller: Principal, rig?: string): Promise<CheckpointInfo[]> {
    return (await this.visible(caller))
      .flatMap(({ info }) => (info.rig === (rig ?? info.rig) ? [info] : []))
      .sort((a, b) => a.made_at.localeCompare(b.made_at));
  }

  /** Also gives a kept one another expiry. */
  async keep(caller: Principal, id: string, forMs: number): Promise<CheckpointInfo> {
    const { core, snapshots, kept } = this.sources;
    const found = await this.find(caller, id);
    requireRight(caller, 'keep_checkpoints');
    const refusal = found.own && !found.kept && refusalOf(found.own.live.rig, caller, true);
    if (refusal) throw refusal;
    await using _held = snapshots.hold(found.snapshot);
    if (!found.kept && !found.own) throw outOfReach();
    if (!found.kept || isHere(core, found.kept)) await core.snapshots.flush(found.snapshot);
    await this.change(caller, found, (now) => {
      if (now) requireKeeper(caller, now);
      const { own } = found;
      const source = own?.live.rig.checkpoints.includes(own.checkpoint)
        ? { ...own.checkpoint, heritage: heritageOf(own.live.rig) }
        : now;
      if (!source) throw noSuchCheckpoint();
      const { checkpoint_id, name, snapshot, bytes, version, made_by, made_at, heritage } = source;
      const expires_at = isoTime(core.clock.now() + forMs);
      return {
        type: 'CheckpointKept',
        data: { checkpoint_id, name, snapshot, bytes, version, made_by, made_at, expires_at, heritage },
      };
    });
    const { info } = await this.find(caller, id);
    await kept.review();
    return info;
  }

  /** New rigs of its surface and engine start from it, or from their image again. */
  async setStartingPoint(caller: Principal, id: string, on: boolean): Promise<CheckpointInfo> {
    const found = await this.find(caller, id);
    requireRight(caller, 'set_starting_points');
    if (on && found.terms.spec.private)
      throw new RigyardError(
        'invalid',
        'This checkpoint is of a private rig. As a starting point, everyone would get its files.',
      );
    await this.change(caller, found, (now) => {
      if (on && !now)
        throw new RigyardError('invalid', 'Only a checkpoint that is kept can be a starting point. Keep it first.');
      if (!now || now.starting_point === on) return undefined;
      return { type: on ? 'StartingPointSet' : 'StartingPointUnset', data: { checkpoint_id: id, name: now.name } };
    });
    return (await this.find(caller, id)).info;
  }

  async remove(caller: Principal, id: string): Promise<CheckpointInfo> {
    const found = await this.find(caller, id);
    const { info, own, kept } = found;
    const data = { checkpoint_id: id, name: info.name };
    if (kept) requireKeeper(caller, kept);
    else if (!own) throw outOfReach();
    await own?.live.mailbox.amend((rig) => {
      if (!rig.checkpoints.includes(own.checkpoint)) return NOTHING;
      const refusal = refusalOf(rig, caller, true);
      return refusal ? refuse(refusal) : record(authorOf(caller), { type: 'CheckpointRemoved', data });
    });
    if (kept)
      await this.change(
        caller,
        found,
        (now) => now && { type: 'CheckpointReleased', data: { ...data, reason: 'requested' } },
      );
    await this.sources.snapshots.sweep();
    return info;
  }

  /** While its rig lives, this is a fork, unless a person opens one that is kept. Answers when the rig is ready. */
  async open(
    caller: Principal,
    id: string,
    place: Place,
    options: ActOptions & { signal: AbortSignal },
  ): Promise<RigStatus> {
    const { core, forks, snapshots, policy } = this.sources;
    const { info, own, kept, snapshot } = await this.find(caller, id);
    requireOwnConversation(caller, place.conversation ?? info.conversation);
    await using _held = snapshots.hold(snapshot);
    if (!kept || (own && caller.kind === 'agent')) {
      const { rigs } = await forks.fork(caller, info.rig, { ...place, checkpoint: id }, options);
      return rigs[0] as RigStatus;
    }
    if (!isHere(core, kept)) throw outOfReach();
    requireAllowed(policy, kept.heritage.spec.backend);
    const heritage = own ? heritageOf(own.live.rig) : kept.heritage;
    const spec = await reopenedSpec(caller, { ...kept, heritage }, policy.worktreeRoots);
    const [rig] = await forks.start(await forks.opening(caller, kept, place, spec), 1, options.signal);
    return rig as RigStatus;
  }

  private async visible(caller: Principal): Promise<Found[]> {
    const { core, unfinished } = this.sources;
    const found = new Map<string, Found>();
    for (const rig of (await unfinished()).filter(({ spec }) => spec.host.id !== core.lease.id))
      for (const each of rig.checkpoints)
        found.set(each.checkpoint_id, { info: checkpointInfoOf(rig, each), snapshot: each.snapshot, terms: rig });
    for (const kept of await this.sources.kept.all())
      found.set(kept.checkpoint_id, {
        info: keptInfoOf(kept),
        snapshot: kept.snapshot,
        terms: termsOfKept(kept),
        kept,
      });
    for (const live of this.sources.lives()) {
      for (const checkpoint of live.rig.checkpoints) {
        const unkept = { info: checkpointInfoOf(live.rig, checkpoint), snapshot: checkpoint.snapshot, terms: live.rig };
        found.set(checkpoint.checkpoint_id, {
          ...(found.get(checkpoint.checkpoint_id) ?? unkept),
          own: { live, checkpoint },
        });
      }
    }
    return [...found.values()].filter(({ terms }) => this.sources.access.sees(caller, terms));
  }

  private async find(caller: Principal, id: string): Promise<Found> {
    const found = (await this.visible(caller)).find(({ info }) => info.id === id);
    if (!found) throw noSuchCheckpoint();
    this.sources.access.requireReach(caller, found.terms);
    return found;
  }

  /** `decide` gets the checkpoint as it is kept at that moment, if it is. */
  private change(
    caller: Principal,
    { info }: Found,
    decide: (kept: KeptCheckpoint | undefined) => WorkspaceEvent | undefined,
  ): Promise<void> {
    return this.sources.workspaces.change(
      caller,
      info.workspace,
      ({ kept }) => decide(kept.find(({ checkpoint_id }) => checkpoint_id === info.id)),
      info.conversation,
    );
  }
}
