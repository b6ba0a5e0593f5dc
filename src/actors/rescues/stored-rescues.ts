import type { EventStore } from '../../events/store/store.js';
import { rigStream } from '../../events/streams.js';
import { LIMITS } from '../../protocol/limits.js';
import { personOf, type Principal, SERVER } from '../../protocol/principal.js';
import { isOver } from '../../protocol/rig.js';
import type { Clock } from '../host/clock.js';
import type { Expiry } from '../host/expiry.js';
import type { Log } from '../host/log.js';
import { Recurring, sweepIntervalFor } from '../host/recurring.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import { replay } from '../rig/replay.js';
import type { Workspaces } from '../workspace/workspaces.js';
import type { Rescue, RescueFiles, RescuePolicy } from './rescue.js';

const REVIEW_FAILED = 'The rescues could not be reviewed';

interface Sources {
  store: EventStore;
  files: RescueFiles;
  workspaces: Workspaces;
  expiry: Expiry;
  policy: RescuePolicy;
  clock: Clock;
  log: Log;
  hostId: string;
  /** The rescues of all hosts, oldest first. */
  all(): Promise<readonly Rescue[]>;
  lives: LiveRigs;
}

/** Those of one person's rescues that do not fit. What was carried back goes first, then the oldest, and never the newest. */
export function surplusOf(own: readonly Rescue[], maxBytes: number): Rescue[] {
  let bytes = own.reduce((sum, each) => sum + each.bytes, 0);
  let count = own.length;
  const order = own.slice(0, -1).sort((a, b) => Number(b.carried) - Number(a.carried));
  return order.filter((each) => {
    if (bytes <= maxBytes && count <= LIMITS.rescues) return false;
    bytes -= each.bytes;
    count--;
    return true;
  });
}

/** The rescues in this host's home. It keeps each person's within their age and size, apart from everyone else's. */
export class StoredRescues {
  /** Makes rescues of the drafts that ended rigs have left, and removes the surplus. */
  readonly sweeping: Recurring;

  constructor(private readonly sources: Sources) {
    this.sweeping = new Recurring(sources, REVIEW_FAILED, async () => {
      for (const rig of await sources.files.rigs()) await this.settle(rig);
      await this.removeSurplus();
      return sweepIntervalFor(sources.policy.maxAgeMs);
    });
  }

  async remove(caller: Principal, rescue: Rescue, reason: 'requested' | 'expired' | 'over_size'): Promise<void> {
    const { workspaces, files } = this.sources;
    const { rescue_id, rig } = rescue;
    await workspaces.send(caller, rescue, { type: 'RemoveRescue', data: { rescue_id, rig, reason } });
    await files.remove(rig, rescue.file);
  }

  /** Removes the rescues that have expired or do not fit, and all of the rig `discarded`. It never rejects. */
  review(discarded?: string): Promise<void> {
    return this.sweeping
      .inTurn(() => this.removeSurplus(discarded))
      .catch((err: unknown) => this.sources.log.error({ err }, REVIEW_FAILED));
  }

  private async own(): Promise<Rescue[]> {
    return (await this.sources.all()).filter(({ host_id }) => host_id === this.sources.hostId);
  }

  private async removeSurplus(discarded?: string): Promise<void> {
    const { expiry, policy } = this.sources;
    const byPerson = new Map<string, Rescue[]>();
    for (const each of await this.own()) {
      const key = JSON.stringify([each.workspace, personOf(each.opened_by)]);
      if (each.rig === discarded) await this.remove(SERVER, each, 'requested');
      else if (expiry.hasExpired(Date.parse(each.stored_at), Date.parse(each.expires_at)))
        await this.remove(SERVER, each, 'expired');
      else if (!byPerson.get(key)?.push(each)) byPerson.set(key, [each]);
    }
    for (const own of byPerson.values())
      for (const each of surplusOf(own, policy.maxBytes)) await this.remove(SERVER, each, 'over_size');
  }

  /**
   * If another server recorded the rig's end, or the home was restored, the rig's last draft is left. It becomes a
   * rescue.
   */
  private async settle(id: string): Promise<void> {
    const { files, store, workspaces, policy, clock, hostId, lives } = this.sources;
    // A rig that this host runs looks after its own files.
    if (lives.knows(id)) return;
    const filesOf = async (): Promise<string[]> =>
      (await this.own()).flatMap(({ rig, file }) => (rig === id ? [file] : []));
    const draft = await files.draftOf(id);
    if (draft && !(await filesOf()).includes(draft.file)) {
      const rig = await replay(store, id);
      // A rig that the log does not know belongs to another store, so its files stay.
      if (!rig || !isOver(rig.state)) return;
      const terms = { reason: 'crashed', expiresAt: clock.now() + policy.maxAgeMs, hostId } as const;
      await workspaces.send(SERVER, rig, { type: 'KeepFoundDraft', rig, draft, ...terms });
    } else if (!draft && (await filesOf()).length === 0 && !(await store.readLast(rigStream(id)))) return;
    await files.keepOnly(id, await filesOf());
  }
}
