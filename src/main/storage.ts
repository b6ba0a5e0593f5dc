import { existsSync } from 'node:fs';
import { openKurrentStore } from '../adapters/kurrent/event-store.js';
import { openReadOnly } from '../adapters/sqlite/database.js';
import { sqliteStorage } from '../adapters/sqlite/storage.js';
import type { Storage } from '../adapters/storage.js';
import { type EventStore, FOLLOWER_PREFIX } from '../events/store/store.js';
import { hostIdOf } from '../home/host-identity.js';
import { inHome, type Places } from '../home/places.js';
import type { StoreSettings } from '../home/settings/store-settings.js';
import { invalid } from '../protocol/errors.js';

/** A checkpoint that no rebuild removes, and says that the cursors of all others are KurrentDB's. */
export const EVENTS_ELSEWHERE = `${FOLLOWER_PREFIX}@events`;

/** The database of claims, secrets and projections. PostgreSQL's client is loaded only if the settings name one. */
export async function openDatabaseOf(
  places: Places,
  { url, events, lease }: StoreSettings,
  secretKey: Buffer,
): Promise<Storage> {
  const host = hostIdOf(places);
  if (!url) return sqliteStorage(inHome(places, 'store'), host, secretKey, events ? lease / 5 : undefined);
  return (await import('../adapters/postgres/storage.js')).postgresStorage(url, { host, secretKey, leaseMs: lease });
}

/** A first event in an empty database would bar the way for the home's own. */
async function checkLeftBehind(places: Places, store: EventStore, warn: (message: string) => void): Promise<void> {
  const path = inHome(places, 'store');
  if (!existsSync(path)) return;
  using db = openReadOnly(path);
  const last = db
    .prepare<[], { position: number; hash: string }>('SELECT position, hash FROM events ORDER BY position DESC LIMIT 1')
    .get();

  if (!last || (await store.readAt([String(last.position)]))[0]?.hash === last.hash) return;
  if ((await store.head()) !== null)
    return warn(`${path} has events that the database lacks. The server ignores them.`);
  throw invalid(
    `This home has a history, and the database of [store] url is empty. Run \`rigyard store migrate\` to bring it along, or move ${path} away to start afresh.`,
  );
}

export async function openStorage(
  places: Places,
  settings: StoreSettings,
  secretKey: Buffer,
  warn: (message: string) => void,
): Promise<Storage> {
  const storage = await openDatabaseOf(places, settings, secretKey);
  const { claims, projections } = storage;
  if (!settings.events) {
    if (settings.url) await checkLeftBehind(places, storage.store, warn);
    if (!(await projections.load(EVENTS_ELSEWHERE))) return storage;
    throw invalid('The events of this installation are in KurrentDB. Set [store] events again.');
  }
  if ((await storage.store.head()) !== null)
    throw invalid(
      'This installation has events already, and they cannot be moved to KurrentDB. Remove [store] events from the settings, or start a new installation.',
    );
  const store = await openKurrentStore(settings.events, { epochOf: async (rig) => (await claims.get(rig))?.epoch });
  await projections.save(EVENTS_ELSEWHERE, { cursor: '0', state: null });
  return { ...storage, store, close: () => store.close().finally(() => storage.close()) };
}
