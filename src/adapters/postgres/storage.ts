import type { RawLog } from '../../events/store/store.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Storage } from '../storage.js';
import { sealedVault } from '../vault/sealed-vault.js';
import { postgresAuditIndex } from './audit-index.js';
import { dropPostgresProjections, postgresProjections } from './projections.js';
import { postgresClaims } from './claims.js';
import { Database } from './database.js';
import { postgresEventStore, postgresRawLog } from './event-store.js';
import { withOneConnection } from './one-connection.js';
import { postgresRoster } from './roster.js';
import { prepareSchema } from './schema.js';
import { postgresVaultTable } from './vault.js';

const SILENCE_MS = 5000;

/** It needs no secret key, and no right but to read. */
export async function withPostgresLog<T>(url: string, work: (log: RawLog) => Promise<T>): Promise<T> {
  const { rowCount } = await withOneConnection(url, (client) =>
    client.query("SELECT WHERE to_regclass('events') IS NOT NULL"),
  );
  if (!rowCount) throw new RigyardError('not_found', 'The database of [store] url has no log.');
  await using db = await Database.open(url, SILENCE_MS);
  return await work(postgresRawLog(db));
}

export async function postgresStorage(
  url: string,
  { host, secretKey, leaseMs }: { host: string; secretKey: Buffer; leaseMs: number },
): Promise<Storage> {
  const { importing } = await prepareSchema(url, secretKey);
  if (importing !== null)
    throw new RigyardError(
      'unavailable',
      `A home is partly copied into this database. To finish, run \`rigyard store migrate\` in it again: ${importing}`,
    );
  const db = await Database.open(url, Math.min(SILENCE_MS, leaseMs));
  return {
    store: postgresEventStore(db),
    claims: postgresClaims(db, host),
    roster: postgresRoster(db, host, leaseMs),
    vault: sealedVault(postgresVaultTable(db), secretKey),
    projections: postgresProjections(db),
    auditIndex: postgresAuditIndex(db),
    dropProjections: () => dropPostgresProjections(db),
    close: () => db[Symbol.asyncDispose](),
  };
}
