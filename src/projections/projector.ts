import pLimit from 'p-limit';
import type { CheckpointStore, Cursor, EventStore, StoredEvent } from '../events/store.js';

/** A pure fold over all events. Its state is JSON. Change the name's number when the state's shape changes, and it is rebuilt. */
export interface Projection<State> {
  name: string;
  initial: State;
  apply(state: State, event: StoredEvent): State;
}

const PAGE_EVENTS = 1000;
const CHECKPOINT_EVERY_EVENTS = 1000;

/** Keeps a projection up with the store. It starts from a checkpoint, so start-up does not grow with history. */
export class Projector<State> {
  private readonly inTurn = pLimit(1);
  private readonly projection: Projection<State>;
  private readonly store: EventStore;
  private readonly checkpoints: CheckpointStore;
  private position: { cursor: Cursor | null; state: State } | undefined;
  private next: Promise<State> | undefined;
  private unsaved = 0;

  constructor(projection: Projection<State>, store: EventStore, checkpoints: CheckpointStore) {
    this.projection = projection;
    this.store = store;
    this.checkpoints = checkpoints;
  }

  /** As far as it has been read. */
  get latest(): State {
    return this.position?.state ?? this.projection.initial;
  }

  /** The state with every event that was stored before this call. Those who wait for their turn share one read. */
  read(): Promise<State> {
    return (this.next ??= this.inTurn(async () => {
      this.next = undefined;
      const position = (this.position ??= await this.load());
      for (;;) {
        const events = await this.store.readAll(position.cursor, PAGE_EVENTS);
        for (const event of events) {
          position.state = this.projection.apply(position.state, event);
          position.cursor = event.cursor;
        }
        this.unsaved += events.length;
        if (events.length < PAGE_EVENTS) break;
      }
      if (this.unsaved >= CHECKPOINT_EVERY_EVENTS && position.cursor !== null) {
        this.unsaved = 0;
        await this.checkpoints.save(this.projection.name, { cursor: position.cursor, state: position.state });
      }
      return position.state;
    }));
  }

  private async load(): Promise<{ cursor: Cursor | null; state: State }> {
    const saved = await this.checkpoints.load(this.projection.name);
    return saved
      ? { cursor: saved.cursor, state: saved.state as State }
      : { cursor: null, state: this.projection.initial };
  }
}
