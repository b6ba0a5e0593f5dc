import { bytesOn, hostsOf } from '../../actors/cluster/claims.js';
import { type ClusterHost, isResponsive } from '../../actors/cluster/roster.js';
import { takeUpHibernated } from '../../actors/lasting/arrivals.js';
import type { SnapshotCarrier } from '../../actors/lasting/snapshot-carrier.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { Rig } from '../../actors/rig/rig.js';
import { snapshotsOf } from '../../actors/snapshots/heritage.js';
import { messageOf, RigyardError } from '../../protocol/errors.js';
import { DEFAULT_WORKSPACE } from '../../protocol/principal.js';
import type { Actors } from '../create-actors.js';

type Parts = Pick<Actors, 'core' | 'lives' | 'launcher' | 'snapshots' | 'workspaces' | 'calls'>;

/** A rig whose move failed is tried again after this long. */
const RETRY_MS = 60_000;
/** Snapshots that have arrived wait this long for their rig's claim. */
const ARRIVAL_MS = 10 * 60_000;

const refusal = (detail: string): RigyardError => new RigyardError('unavailable', detail);

/** Moves hibernated rigs off this host while it drains, one at a time, and receives those of other hosts. */
export class Moves {
  private readonly stopping = new AbortController();
  private moving: Promise<void> | undefined;
  private readonly failedAt = new WeakMap<LiveRig, number>();
  /** Lets go of the snapshots that wait for each rig. */
  private readonly arrivals = new Map<string, () => Promise<void>>();

  constructor(private readonly parts: Parts) {}

  review(): void {
    this.moving ??= this.moveAll()
      .catch((err: unknown) => this.parts.core.log.error({ err }, 'Hibernated rigs could not be moved'))
      .finally(() => (this.moving = undefined));
  }

  async stop(): Promise<void> {
    this.stopping.abort(refusal('The server is stopping.'));
    await this.moving;
  }

  async wantedFiles({ from, list }: { from: string; list: string }): Promise<string[]> {
    const { files, bytes } = await this.carrier.wantedOf(list, await this.carrier.outboxOf(from));
    const usage = await this.parts.snapshots.usage();
    if (usage.bytes + bytes <= usage.budget_bytes) return files;
    throw new RigyardError('disk_short', `The disk budget of ${this.parts.core.lease.card.name} has no room for it.`);
  }

  async receiveSnapshots(given: { from: string; list: string; rig: string; snapshots: string[] }): Promise<null> {
    const held = this.parts.snapshots.holdAll(given.snapshots);
    await this.arrivals.get(given.rig)?.();
    const release = async (): Promise<void> => {
      if (this.arrivals.get(given.rig) === release) this.arrivals.delete(given.rig);
      await held[Symbol.asyncDispose]();
    };
    this.arrivals.set(given.rig, release);
    try {
      await this.carrier.receive(given.list, await this.carrier.outboxOf(given.from));
    } finally {
      this.parts.core.clock.after(ARRIVAL_MS, () => void release());
    }
    return null;
  }

  async takeUpRig({ rig }: { rig: string }): Promise<null> {
    await takeUpHibernated(rig, this.parts);
    if (this.parts.lives.get(rig)) await this.arrivals.get(rig)?.();
    return null;
  }

  private get carrier(): SnapshotCarrier {
    const { carrier, lease } = this.parts.core;
    if (carrier) return carrier;
    throw refusal(`A rig moves through a bucket that both hosts use, and ${lease.card.name} has no [blobs] bucket.`);
  }

  private async moveAll(): Promise<void> {
    const { core, lives, workspaces } = this.parts;
    const { signal } = this.stopping;
    const isDue = (live: LiveRig): boolean =>
      live.rig.state === 'hibernated' && core.clock.uptime() - (this.failedAt.get(live) ?? -RETRY_MS) >= RETRY_MS;
    for (const live of lives.all().filter(isDue)) {
      const { drained } = await workspaces.get(DEFAULT_WORKSPACE);
      if (!drained.includes(core.lease.id) || signal.aborted) return;
      if (!isDue(live)) continue;
      await this.move(live, drained).catch(async (error: unknown) => {
        this.failedAt.set(live, core.clock.uptime());
        if (!signal.aborted && !live.mailbox.lost)
          await live.mailbox.send({ type: 'RecordMoveFailure', reason: messageOf(error) });
      });
    }
  }

  /** The rig can be woken at any point. Its claim then has memory, or it has other snapshots, and it stays here. */
  private async move(live: LiveRig, drained: readonly string[]): Promise<void> {
    const { core, calls, snapshots } = this.parts;
    const { signal } = this.stopping;
    const { carrier } = this;
    await live.settled();
    const { id: rig } = live.rig;
    const ids = [...new Set(snapshotsOf(live.rig))];
    await using _held = snapshots.holdAll(ids);
    const { id: to } = await this.destinationOf(live.rig, drained);
    const from = core.lease.id;
    const outbox = await carrier.outboxOf(from);
    try {
      const wanted = await calls.on(
        to,
        'wantedFiles',
        { from, list: await carrier.send(ids, [], outbox, signal) },
        signal,
      );
      const list = await carrier.send(ids, wanted, outbox, signal);
      await calls.on(to, 'receiveSnapshots', { from, list, rig, snapshots: ids }, signal);
    } finally {
      for await (const { hash, storedAt } of outbox.list()) await outbox.remove(hash, storedAt);
    }
    if (live.rig.state !== 'hibernated') return;
    await core.claims.transfer(rig, to);
    live.mailbox.requireReread();
    await live.mailbox.sync();
    if (!live.mailbox.lost) return;
    // Without this call, the other host takes the rig up at its next heartbeat.
    await calls.on(to, 'takeUpRig', { rig }, signal);
    if ((await core.claims.get(rig))?.host === to) await core.rescueFiles.setDraft(rig, undefined);
  }

  /** The host that has the rest of its conversation, or else the one with the most free memory. */
  private async destinationOf(rig: Rig, drained: readonly string[]): Promise<ClusterHost> {
    const { lease, claims } = this.parts.core;
    const { surface, backend, worktree, host_ports, memory_bytes } = rig.spec;
    const [members, held] = await Promise.all([lease.refresh(), claims.all()]);
    const able = members.filter(
      (each) =>
        isResponsive(each) &&
        !drained.includes(each.id) &&
        !each.onDemand &&
        each.sharesBlobs &&
        each.surfaces.includes(surface) &&
        each.backends.includes(backend) &&
        each.memoryBudgetBytes >= memory_bytes,
    );
    const isBound = worktree !== null || host_ports.length > 0;
    const together = hostsOf(rig, held);
    const rank = ({ id, memoryBudgetBytes }: ClusterHost): number =>
      together.includes(id) ? Number.MAX_SAFE_INTEGER : memoryBudgetBytes - bytesOn(id, held);
    const [best] = able
      .filter(({ machine }) => !isBound || machine === lease.card.machine)
      .sort((a, b) => rank(b) - rank(a));
    if (best) return best;
    throw refusal(
      able.length > 0
        ? 'It uses a folder or a port of this computer.'
        : 'No other host that is up and not draining could run it.',
    );
  }
}
