import type { Storage } from '../storage.js';
import { sqliteAuditIndex } from './audit-index.js';
import { sqliteProjections } from './projections.js';
import { sqliteClaims } from './claims.js';
import { dropProjections, openDatabase } from './database.js';
import { guardDisk } from './disk-guard.js';
import { sqliteEventStore } from './event-store.js';
import { soloRoster } from './roster.js';
import { sqliteVault } from './vault.js';

export function sqliteStorage(path: string, host: string, secretKey: Buffer, beatMs?: number): Storage {
  const db = openDatabase(path);
  const claims = sqliteClaims(db, host);
  const storage: Storage = {
    store: sqliteEventStore(db),
    claims,
    roster: soloRoster(host, claims, beatMs),
    vault: sqliteVault(db, secretKey),
    projections: sqliteProjections(db),
    auditIndex: sqliteAuditIndex(db),
    dropProjections: async () => dropProjections(db),
    close: async () => void db.close(),
  };
  return guardDisk(storage, path);
}
