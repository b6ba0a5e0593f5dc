import { RigyardError } from '../../protocol/errors.js';
import type { Author } from '../../protocol/principal.js';
import { Pace } from './pace.js';

const MAX_TRIES = 100;

export interface Fact {
  type: string;
  data: Record<string, unknown>;
}

/** When and by whom. */
export interface Stamp {
  at: string;
  by: Author;
}

/** Who may see an event. */
export interface Scope {
  workspace: string;
  conversation: string | null;
}

export type NewEvent<F extends Fact = Fact> = F & Stamp & Scope;

/** A place in the order of all events: a whole number, which rises. `0` is before the first. */
export type Cursor = string;

export type StoredEvent<F extends Fact = Fact> = NewEvent<F> & {
  stream: string;
  version: number;
  cursor: Cursor;
  hash: string;
};

/** The stream was not at the expected version, or has an owner with a later epoch. */
export class AppendConflict extends Error {}

/** A server that holds the store cannot be reached. A write that fails with this may have been stored all the same. */
export class Outage extends RigyardError {
  constructor(detail: string) {
    super('unavailable', detail);
  }
}

/** What must hold for an append. */
export interface Expected {
  version: number;
  epoch: number;
  /** The rig whose claim must stand, at that epoch. */
  claim?: string;
}

/** For a stream that any server may write: runs `work` again whenever another server has appended first. */
export async function retryOnConflict<T>(work: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof AppendConflict)) throw error;
      if (tries === MAX_TRIES) throw new RigyardError('busy', 'Many others are changing the same thing. Try again.');
    }
  }
}

/** An event's row as it is stored, whatever has been done to it. */
export interface RawEvent {
  cursor: Cursor;
  stream: string;
  version: number;
  body: string;
  hash: string;
}

/** Reads the log without trusting it. */
export interface RawLog {
  readRaw(after: Cursor | null, limit: number): Promise<RawEvent[]>;
  rawAt(stream: string, version: number): Promise<RawEvent | undefined>;
  /** The first cursor that the store gave out and no longer holds, if it can tell. */
  firstHole(): Promise<Cursor | null>;
}

export interface EventStore extends RawLog {
  /** All or nothing, and durable before it resolves. */
  append(stream: string, expected: Expected, events: readonly NewEvent[]): Promise<StoredEvent[]>;
  readStream(stream: string, afterVersion: number, limit: number): Promise<StoredEvent[]>;
  readLast(stream: string): Promise<StoredEvent | undefined>;
  /** Events of all streams, in order. Throws `invalid` for a cursor that this store cannot have given. */
  readAll(after: Cursor | null, limit: number): Promise<StoredEvent[]>;
  /** The events at those cursors, in the order given. One that is not there is left out. */
  readAt(cursors: readonly Cursor[]): Promise<StoredEvent[]>;
  /** The cursor of the last event. */
  head(): Promise<Cursor | null>;
  /** A hint that there is more to read. Returns the function that ends the subscription. */
  onAppend(listener: () => void): () => void;
}

export interface SavedProjection {
  cursor: Cursor;
  state: unknown;
}

/** A saved position under such a name is how far a follower has got, so a rebuild of the projections keeps it. */
export const FOLLOWER_PREFIX = 'follower:';

/** Parses a projection's saved state. Damaged JSON reads as undefined, and the projection is then rebuilt. */
export function parseState(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

export interface ProjectionStore {
  load(name: string): Promise<SavedProjection | undefined>;
  save(name: string, checkpoint: SavedProjection): Promise<void>;
}

const PAGE_EVENTS = 50;

/** A whole stream, a page at a time. A long one holds up no other work, whatever its reader does with each event. */
export async function* eventsOf(store: EventStore, stream: string, afterVersion = 0): AsyncGenerator<StoredEvent> {
  const pace = new Pace();
  for (let after = afterVersion; ; after += PAGE_EVENTS) {
    const page = await store.readStream(stream, after, PAGE_EVENTS);
    for (const event of page) {
      if (after > afterVersion && pace.isDue) await pace.giveWay();
      yield event;
    }
    if (page.length < PAGE_EVENTS) return;
    await pace.giveWay();
  }
}

export async function lastEventAt(store: EventStore): Promise<number | undefined> {
  const head = await store.head();
  const [last] = head === null ? [] : await store.readAt([head]);
  // A damaged one may have no time.
  return (last && Date.parse(last.at)) || undefined;
}

/** A blob whose bytes are not those that were put. */
export class DamagedBlob extends RigyardError {}

/** Keeps what is too large for the log, under the SHA-256 of its bytes. Unlike an event, a blob can be removed. */
export interface BlobStore {
  /** Durable before it resolves. Returns the hash. */
  put(bytes: Uint8Array): Promise<string>;
  /** Undefined if it has been removed. Throws `DamagedBlob` if it is not what was put. */
  get(hash: string): Promise<Buffer | undefined>;
  list(): AsyncIterable<{ hash: string; bytes: number; storedAt: number }>;
  /** `storedAt` is what `list` gave. A blob that was put again since then stays. */
  remove(hash: string, storedAt: number): Promise<void>;
}
