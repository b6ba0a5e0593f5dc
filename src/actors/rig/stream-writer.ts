import { eventsOf, type EventStore, Outage, type StoredEvent } from '../../events/store/store.js';
import { rigStream } from '../../events/streams.js';
import { SYSTEM } from '../../protocol/principal.js';
import { isOver } from '../../protocol/rig.js';
import { isoTime } from '../../protocol/units.js';
import { endActionsAndViews } from '../actions/decide.js';
import type { Claims } from '../cluster/claims.js';
import type { Clock } from '../host/clock.js';
import { by, type Decided } from './decision.js';
import { accepts, evolve } from './evolve.js';
import type { Rig } from './rig.js';

/** An append that failed in an outage. It can still reach the log, until another append takes its version. */
interface PendingAppend {
  version: number;
  onStored(): void;
}

/** What this server knows of the rig's stream. */
type SyncState =
  /** The rig in memory is the rig in the log. */
  | { name: 'in_sync' }
  /**
   * An append failed, or the lease is in doubt, so the stream must be read again before any decision. `abandoned` are
   * the actions and views that a failed append started after all. Their callers were refused, so nothing else ends them.
   */
  | { name: 'must_reread'; pending: PendingAppend | undefined; abandoned: readonly unknown[] }
  /** The stream was read again, and the failed append was not in it yet. */
  | { name: 'append_pending'; pending: PendingAppend }
  /** Another host has taken the rig over. This one only reads the stream, until the rig's last event. */
  | { name: 'lease_lost' };

export interface StreamServices {
  store: EventStore;
  claims: Claims;
  clock: Clock;
}

/** Appends to one rig's stream, and keeps the rig that the stream folds to. Its caller makes one call at a time. */
export class StreamWriter {
  rig: Rig;
  private sync: SyncState = { name: 'in_sync' };

  constructor(
    rig: Rig,
    readonly epoch: number,
    private readonly services: StreamServices,
    private readonly onChange: () => void,
  ) {
    this.rig = rig;
  }

  get state(): SyncState['name'] {
    return this.sync.name;
  }

  private get pending(): PendingAppend | undefined {
    return 'pending' in this.sync ? this.sync.pending : undefined;
  }

  private get abandoned(): readonly unknown[] {
    return 'abandoned' in this.sync ? this.sync.abandoned : [];
  }

  requireReread(pending = this.pending, abandoned = this.abandoned): void {
    if (this.state !== 'lease_lost') this.sync = { name: 'must_reread', pending, abandoned };
  }

  /** `onStored` is called once the events are known to be in the log, which can be long after this has rejected. */
  async append(decided: readonly Decided[], now: number, onStored: () => void): Promise<void> {
    const { id, version, workspace, conversation } = this.rig;
    const events = decided.map((event) => ({ ...event, at: isoTime(now), workspace, conversation }));
    // An event that the statechart does not allow must never reach the log.
    let trial = this.rig;
    for (const each of events) {
      const event = { ...each, version: trial.version + 1 };
      if (!accepts(trial, event)) throw new Error(`Rig ${id} cannot take ${event.type} while ${trial.state}.`);
      if (each !== events.at(-1)) trial = evolve(trial, event);
    }
    let stored: StoredEvent[];
    try {
      stored = await this.services.store.append(rigStream(id), { version, epoch: this.epoch, claim: id }, events);
    } catch (error) {
      this.requireReread(error instanceof Outage ? { version, onStored } : this.pending);
      throw error;
    }
    if (this.sync.name === 'append_pending') this.sync = { name: 'in_sync' };
    if (this.sync.name === 'must_reread') this.sync = { ...this.sync, pending: undefined };
    // The rig is folded from the stored events, in which secrets are masked.
    this.rig = stored.reduce(evolve, this.rig);
    onStored();
    this.onChange();
  }

  /** If the state calls for it, checks the lease and reads what the stream has gained. `append` stores what must follow. */
  async reread(append: (events: Decided[]) => Promise<void>): Promise<void> {
    if (this.state === 'in_sync' || this.state === 'append_pending' || isOver(this.rig.state)) return;
    const { store, claims } = this.services;
    const { id, version } = this.rig;
    const claim = await claims.get(id);
    const abandoned = [...this.abandoned];
    let { rig, pending } = this;
    for await (const event of eventsOf(store, rigStream(id), version)) {
      rig = evolve(rig, event);
      if (event.type === 'ActionStarted' || event.type === 'ViewOpened')
        abandoned.push(event.data.action_id ?? event.data.view_id);
    }
    const hasGrown = rig.version > version;
    if (hasGrown && pending?.version === version) pending.onStored();
    if (hasGrown) pending = undefined;
    const isNewlyLost = this.state !== 'lease_lost' && claim?.epoch !== this.epoch;
    if (isNewlyLost) this.sync = { name: 'lease_lost' };
    else if (this.state !== 'lease_lost')
      this.sync = pending ? { name: 'append_pending', pending } : { name: 'in_sync' };
    this.rig = rig;
    if (hasGrown || isNewlyLost) this.onChange();

    const ends = endActionsAndViews(rig, 'interrupted', (each) => abandoned.includes(each));
    if (ends.length === 0 || this.state === 'lease_lost') return;
    await append(by(SYSTEM, ...ends)).catch((error: unknown) => {
      this.requireReread(this.pending, abandoned);
      throw error;
    });
  }
}
