import type { Saved, SaveOrder } from '../host/machine.js';
import type { Rig } from '../rig/rig.js';

/** Keeps a snapshot from being removed until an event refers to it. */
export interface Hold extends AsyncDisposable {
  id: string;
}

export interface TakeOptions extends Pick<SaveOrder, 'signal' | 'staysFrozen' | 'usedAtOnce'> {
  /** A step gets only the room that other snapshots leave. */
  isStep?: boolean;
  /** Called when the guest runs again, with the rig as it was saved. From then on, using the rig cannot alter the snapshot. */
  onSaved?(this: void, rig: Rig): void;
}

/** A rig whose machine can be saved. */
export interface Savable {
  readonly rig: Rig;
  save(order: TakeOptions & Pick<SaveOrder, 'snapshot' | 'roomBytes'>): Promise<Saved>;
}

/** What a rig's own effects need of the host's snapshots. */
export interface SnapshotTaker {
  hold(id: string): Hold;
  holdAll(ids: readonly string[]): AsyncDisposable;
  /** `saved` is absent for a hibernated rig, whose own snapshot serves. */
  take(source: Savable, options: TakeOptions): Promise<Hold & { bytes: number; saved?: Saved }>;
  bytesOf(id: string): Promise<number>;
  /** Makes the snapshots that the rig has outlast a power cut. */
  flushAllOf(rig: Rig): Promise<void>;
  sweep(): Promise<void>;
}
