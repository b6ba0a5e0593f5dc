import { RigyardError } from '../../protocol/errors.js';
import { formatSize } from '../../protocol/units.js';
import type { Clock } from '../host/clock.js';
import { newId } from '../host/ids.js';
import type { Log } from '../host/log.js';
import { NoRoom, type Saved, type SnapshotStore } from '../host/machine.js';
import { Recurring } from '../host/recurring.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import type { Workspaces } from '../workspace/workspaces.js';
import { snapshotsOf } from './heritage.js';

/** Keeps a snapshot from being removed until an event refers to it. */
interface Hold extends AsyncDisposable {
  id: string;
}

interface Sources {
  store: SnapshotStore;
  clock: Clock;
  log: Log;
  budgetBytes: number;
  lives: LiveRigs;
  workspaces: Workspaces;
}

/** Makes snapshots within the disk budget, and removes those that nothing refers to. */
export class Snapshots {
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

  async take(live: LiveRig, signal: AbortSignal): Promise<Hold & Saved & { bytes: number }> {
    const { store, budgetBytes } = this.sources;
    const hold = this.hold(newId('snap'));
    const usedBytes = await store.bytes();
    try {
      const saved = await live.save(hold.id, budgetBytes - usedBytes, signal);
      const [bytes, totalBytes] = await Promise.all([store.bytes([hold.id]), store.bytes()]);
      if (totalBytes > budgetBytes) throw new NoRoom(`they would take ${formatSize(totalBytes)} with it`);
      return Object.assign(hold, saved, { bytes });
    } catch (error) {
      await hold[Symbol.asyncDispose]();
      if (!(error instanceof NoRoom)) throw error;
      throw new RigyardError(
        'disk_short',
        `There is no room for the snapshot: ${error.message}. Others take ${formatSize(usedBytes)} of the budget of ${formatSize(budgetBytes)}. Remove a checkpoint, close forks, or raise [snapshots] disk_budget.`,
      );
    }
  }

  async usage(): Promise<{ bytes: number; budget_bytes: number }> {
    return { bytes: await this.sources.store.bytes(), budget_bytes: this.sources.budgetBytes };
  }

  /** It never rejects: what is left is tried again later. */
  sweep(): Promise<void> {
    return this.sweeping.run();
  }

  /** A reference passes from a rig to its workspace, and from there to a new rig. So the rigs are checked twice. */
  private async removeUnused(): Promise<void> {
    const { store, workspaces } = this.sources;
    const loose = this.unused(await store.list());
    const kept = loose.length > 0 ? (await workspaces.all()).flatMap((each) => each.kept) : [];
    for (const id of this.unused(loose)) if (!kept.some(({ snapshot }) => snapshot === id)) await store.remove(id);
  }

  private unused(ids: string[]): string[] {
    const used = new Set([...[...this.holds].map(({ id }) => id), ...this.sources.lives.rigs().flatMap(snapshotsOf)]);
    return ids.filter((id) => !used.has(id));
  }
}
