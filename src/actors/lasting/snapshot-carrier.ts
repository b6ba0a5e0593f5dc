import type { BlobStore } from '../../events/store/store.js';

/** Copies snapshots between hosts through the blob store. A list of their files is a blob too, named by its hash. */
export interface SnapshotCarrier {
  /** A part of the blob store that no recording uses, and that only this host writes to. */
  outboxOf(host: string): Promise<BlobStore>;
  /** Stores the list of the snapshots' files, with the content of those that are `wanted`. Gives the list's hash. */
  send(ids: readonly string[], wanted: readonly string[], outbox: BlobStore, signal: AbortSignal): Promise<string>;
  /** The listed files that this host has no copy of, and what those would add to its snapshots. */
  wantedOf(list: string, outbox: BlobStore): Promise<{ files: string[]; bytes: number }>;
  /** Each snapshot appears whole and durable, or not at all. */
  receive(list: string, outbox: BlobStore): Promise<void>;
}
