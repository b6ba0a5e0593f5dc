import { sqliteStorage } from '../adapters/sqlite/storage.js';
import type { Storage } from '../adapters/storage.js';
import { hostIdOf } from './host-identity.js';
import { inHome, type Places } from './places.js';
import type { Settings } from './settings.js';

/** The clients of the other stores are loaded only if the settings name them. */
export async function openStorage(
  places: Places,
  { url, events, lease }: Settings['store'],
  secretKey: Buffer,
): Promise<Storage> {
  const host = hostIdOf(places);
  const storage = url
    ? await (await import('../adapters/postgres/storage.js')).postgresStorage(url, { host, secretKey, leaseMs: lease })
    : sqliteStorage(inHome(places, 'store'), host, secretKey, events ? lease / 5 : undefined);
  return storage;
}
