import { RigyardError } from '../../protocol/errors.js';
import { formatSize } from '../../protocol/units.js';
import type { Clock } from '../host/clock.js';
import { newId } from '../host/ids.js';
import type { Log } from '../host/log.js';
import { NoRoom, type SnapshotStore } from '../host/machine.js';
import { Recurring } from '../host/recurring.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import type { Rig } from '../rig/rig.js';
import type { Workspaces } from '../workspace/workspaces.js';
import { pinnedSnapshotsOf, snapshotsOf } from './heritage.js';
import type { Hold, Savable, SnapshotTaker, TakeOptions } from './snapshot-taker.js';

/** The most of the disk budget that steps may take. */
const STEP_SHARE = 1 / 2;
/** When steps take too much room, this share of them goes at a time, since measuring is slow. */
const DROPPED_SHARE = 1 / 4;

interface Sources {
  store: SnapshotStore;
  clock: Clock;
  log: Log;
  budgetBytes: number;
  lives: LiveRigs;
  workspaces: Workspaces;
  /** The hibernated rigs that the log has on this host, with those whose move to another is not yet recorded. */
  hosted(this: void): Promise<readonly Rig[]>;
}

/** Makes snapshots within the disk budget, and removes those that nothing refers to. */
export class Snapshots implements SnapshotTaker {
  private readonly holds = new Set<Hold>();
  private readonly sweeping: Recurring;

  constructor(private readonly sources: Sources) {
    this.sweeping = new Recurring(sources, 'A snapshot could not be removed', () => this.removeUnused());
  }

  hold(id: string): Hold {
    const hold: Hold = {
      id,
      [Symbol.asyncDispose]: () => {
        this.holds.delete(hold);
        return this.sweep();
      },
    };
    this.holds.add(hold);
    return hold;
  }

  holdAll(ids: readonly string[]): AsyncDisposable {
    const holds = ids.map((id) => this.hold(id));
    return {
      [Symbol.asyncDispose]: () => {
        for (const hold of holds) this.holds.delete(hold);
        return this.sweep();
      },
    };
  }

  /** Steps give way to every other snapshot, and older steps to a new one. */
  async take(source: Savable, options: TakeOptions): ReturnType<SnapshotTaker['take']> {
    const { store, budgetBytes } = this.sources;
    const { hibernation } = source.rig;
    const hold = this.hold(hibernation?.snapshot ?? newId('snap'));
    if (hibernation) {
      options.onSaved?.(source.rig);
      return Object.assign(hold, { bytes: hibernation.bytes });
    }
    let pinnedBytes = 0;
    try {
      const pinned = await this.pinned(hold);
      pinnedBytes = await store.bytes(pinned);
      const roomBytes = Math.min(budgetBytes - pinnedBytes, budgetBytes * (options.isStep ? STEP_SHARE : 1));
      const saved = await source.save({ ...options, snapshot: hold.id, roomBytes });
      // Other saves may have ended meanwhile.
      const totalBytes = await store.bytes([...(await this.pinned(hold)), hold.id]);
      if (totalBytes > budgetBytes) throw new NoRoom(`they would take ${formatSize(totalBytes)} with it`);
      if (source.rig.spec.lasting) await store.flush(hold.id);
      const otherBytes = options.isStep ? pinnedBytes : totalBytes;
      await this.dropStepsAbove(Math.min(budgetBytes, otherBytes + budgetBytes * STEP_SHARE));
      return Object.assign(hold, { bytes: await this.bytesOf(hold.id), saved });
    } catch (error) {
      await hold[Symbol.asyncDispose]();
      if (!(error instanceof NoRoom)) throw error;
      // The host's disk may be full of steps, although the budget has room.
      const isWorthRetrying = !options.isStep && error.isHostFull && (await this.dropStepsAbove(0));
      if (isWorthRetrying) return this.take(source, options);
      throw new RigyardError(
        'disk_short',
        `There is no room for the snapshot: ${error.message}. Others take ${formatSize(pinnedBytes)} of the budget of ${formatSize(budgetBytes)}. Remove a checkpoint, close forks or hibernated rigs, or raise [snapshots] disk_budget.`,
      );
    }
  }

  bytesOf(id: string): Promise<number> {
    return this.sources.store.bytes([id]);
  }

  async flushAllOf(rig: Rig): Promise<void> {
    for (const id of pinnedSnapshotsOf(rig)) {
      await using _held = this.hold(id);
      await this.sources.store.flush(id);
    }
  }

  async usage(): Promise<{ bytes: number; budget_bytes: number }> {
    return { bytes: await this.sources.store.bytes(), budget_bytes: this.sources.budgetBytes };
  }

  /** It never rejects: what is left is tried again later. */
  sweep(): Promise<void> {
    return this.sweeping.run();
  }

  /** The snapshots that are more than steps, but for the one that is being made. */
  private async pinned(own: Hold): Promise<string[]> {
    const { store, lives, workspaces } = this.sources;
    const kept = (await workspaces.all()).flatMap((each) => each.kept.map(({ snapshot }) => snapshot));
    const pinned = new Set([...kept, ...lives.rigs().flatMap(pinnedSnapshotsOf)]);
    const steps = new Set(lives.rigs().flatMap(snapshotsOf));
    return (await store.list()).filter((id) => id !== own.id && (pinned.has(id) || !steps.has(id)));
  }

  /** Removes steps until all snapshots fit, and tells whether it removed any. Each rig's latest steps go last. */
  private async dropStepsAbove(maxBytes: number): Promise<boolean> {
    const { store, lives } = this.sources;
    const steps = lives
      .all()
      .flatMap((live) => live.rig.steps.map((step, index, all) => ({ live, step, later: all.length - index })))
      .sort((a, b) => b.later - a.later || a.step.version - b.step.version);
    const count = steps.length;
    while (steps.length > 0 && (await store.bytes()) > maxBytes) {
      const dropped = steps.splice(0, Math.ceil(steps.length * DROPPED_SHARE));
      const ids = dropped.map(({ step }) => step.checkpoint_id);
      // A rig that cannot record this keeps its steps, and those of others go.
      await Promise.allSettled(
        [...new Set(dropped.map(({ live }) => live))].map(({ mailbox }) => mailbox.send({ type: 'DropSteps', ids })),
      );
      await this.sweep();
    }
    return steps.length < count;
  }

  /** A reference passes from a rig to its workspace, and from there to a new rig. So the rigs are checked twice. */
  private async removeUnused(): Promise<void> {
    const { store, workspaces, hosted } = this.sources;
    const loose = this.unused(await store.list());
    if (loose.length === 0) return;
    const kept = (await workspaces.all()).flatMap((each) => each.kept.map(({ snapshot }) => snapshot));
    const needed = new Set([...kept, ...(await hosted()).flatMap(snapshotsOf)]);
    for (const id of this.unused(loose)) if (!needed.has(id)) await store.remove(id);
  }

  private unused(ids: string[]): string[] {
    const used = new Set([...[...this.holds].map(({ id }) => id), ...this.sources.lives.rigs().flatMap(snapshotsOf)]);
    return ids.filter((id) => !used.has(id));
  }
}
