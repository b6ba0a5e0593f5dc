import type { CarriedFacts, RescueInfo } from '../protocol/rescues.js';
import type { Guest } from './guest.js';

/** The work in a rig that has not been carried back. `mark` changes whenever the work does. */
export interface WorkOutline {
  mark: string;
  files: number;
  refs: number;
}

/** How a surface finds and packs the work in its guests, so that the server can rescue it. */
export interface WorkSaver {
  /** Null if there is none. With `unlessBusy` it fails with `EBUSY` in place of waiting for a copy or a sync. */
  look(
    guest: Guest,
    options: { signal: AbortSignal; withinMs: number; unlessBusy: boolean },
  ): Promise<WorkOutline | null>;
  /** Gives how many parts it had to leave out. */
  pack(
    guest: Guest,
    options: { signal: AbortSignal; withinMs: number; maxBytes: number },
    write: (bytes: Buffer) => Promise<void>,
  ): Promise<{ lacking: number }>;
  /** From now on, the work of that mark counts as none. */
  dismiss(guest: Guest, mark: string, signal: AbortSignal): Promise<unknown>;
  /** Resolves if the guest is alive, whatever else it is doing. */
  ping(guest: Guest, signal: AbortSignal): Promise<unknown>;
}

/** Those of one rig's rescues that are open to the caller. */
export interface RigRescues {
  /** Oldest first. */
  list(): Promise<RescueInfo[]>;
  /** What `pack` wrote. */
  read(id: string): Promise<AsyncIterable<Uint8Array>>;
  noteCarried(id: string, facts: CarriedFacts): Promise<unknown>;
}

export interface RescueAccess extends RigRescues {
  /** Throws unless the caller has the grant of the rig's folder on the host, or leave to use it. It may ask for that leave. */
  requireFolder(): Promise<void>;
  /** Throws unless the caller may change the working files of the rig's folder on the host. */
  requireMayApply(): Promise<void>;
}
