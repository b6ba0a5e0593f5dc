import type { Claims } from '../actors/cluster/claims.js';
import type { Roster } from '../actors/cluster/roster.js';
import type { Vault } from '../actors/host/vault.js';
import type { EventStore, ProjectionStore } from '../events/store/store.js';
import type { AuditIndex } from '../projections/audit-log.js';

/** All that is kept in a database. */
export interface Storage {
  store: EventStore;
  claims: Claims;
  roster: Roster;
  vault: Vault;
  projections: ProjectionStore;
  auditIndex: AuditIndex;
  dropProjections: () => Promise<void>;
  close(): Promise<void>;
}
