import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import type { ProjectionStore, Cursor, EventStore, StoredEvent } from '../events/store/store.js';

/** A pure fold over all events. Its state is JSON. Change the name's number when the state's shape changes, and it is rebuilt. */
export interface Projection<State> {
  name: string;
  initial: State;
  apply(state: State, event: StoredEvent): State;
}

const PAGE_EVENTS = 1000;
const SAVE_EVERY_EVENTS = 1000;

/** What is saved has a checksum, since a damaged list of tokens could still be good JSON. */
type Summed<State> = { sha256?: string; state: State };

const sumOf = (cursor: Cursor, state: unknown): string =>
  createHash('sha256')
    .update(JSON.stringify([cursor, state]))
    .digest('hex');

/** Keeps a projection up to date. It starts from the saved state, so start-up time does not grow with the history. */
export class Projector<State> {
  private readonly inTurn = pLimit(1);
  private position: { cursor: Cursor | null; state: State } | undefined;
  private next: Promise<State> | undefined;
  private unsaved = 0;

  constructor(
    private readonly projection: Projection<State>,
    private readonly store: EventStore,
    private readonly projections: ProjectionStore,
  ) {}

  /** The state as of the last read. */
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
      if (this.unsaved >= SAVE_EVERY_EVENTS && position.cursor !== null) {
        this.unsaved = 0;
        const { cursor, state } = position;
        await this.projections.save(this.savedName, { cursor, state: { sha256: sumOf(cursor, state), state } });
      }
      return position.state;
    }));
  }

  /** Servers of an earlier release may share the database, and save a state with no checksum under the bare name. */
  private get savedName(): string {
    return `${this.projection.name}+sum`;
  }

  /** A projection whose saved state is missing or damaged is rebuilt. */
  private async load(): Promise<{ cursor: Cursor | null; state: State }> {
    const saved = await this.projections.load(this.savedName);
    const summed = saved?.state as Summed<State> | null | undefined;
    return saved && summed?.sha256 === sumOf(saved.cursor, summed?.state)
      ? { cursor: saved.cursor, state: summed.state }
      : { cursor: null, state: this.projection.initial };
  }
}
