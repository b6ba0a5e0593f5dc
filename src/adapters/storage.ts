import type { Claims } from '../actors/claims.js';
import type { Vault } from '../actors/ports.js';
import type { Roster } from '../actors/roster.js';
import type { CheckpointStore, EventStore } from '../events/store.js';
import type { AuditIndex } from '../projections/audit-log.js';

/** All that is kept in a database. */
export interface Storage {
  store: EventStore;
  claims: Claims;
  roster: Roster;
  vault: Vault;
  checkpoints: CheckpointStore;
  auditIndex: AuditIndex;
  dropProjections: () => Promise<void>;
  close(): Promise<void>;
}
