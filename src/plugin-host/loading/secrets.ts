import { existsSync, mkdirSync } from 'node:fs';
import type { Vault } from '../../actors/host/vault.js';
import { inHome, type Places } from '../../home/places.js';
import { loadSecretKey } from '../../home/secret-key.js';
import { storeSettingsOf } from '../../home/settings/store-settings.js';
import type { Plugin } from '../../plugin/plugin.js';

export const secretPrefix = (plugin: string): string => `plugin-secret:${plugin}/`;

export const variableOf = (plugin: string, secret: string): string =>
  `RIGYARD_${plugin}_${secret}`.toUpperCase().replaceAll('-', '_');

/** The home's vault. A server may have it open meanwhile. */
export async function withVault<T>(places: Places, work: (vault: Vault) => Promise<T>): Promise<T> {
  mkdirSync(places.home, { recursive: true, mode: 0o700 });
  const settings = storeSettingsOf(places);
  if (settings.url) {
    const storage = await (await import('../../main/storage.js')).openDatabaseOf(
      places,
      settings,
      loadSecretKey(places),
    );
    return work(storage.vault).finally(() => storage.close());
  }
  const [{ default: Sqlite }, { openDatabase }, { sqliteVault }] = await Promise.all([
    import('better-sqlite3'),
    import('../../adapters/sqlite/database.js'),
    import('../../adapters/sqlite/vault.js'),
  ]);
  const path = inHome(places, 'store');
  // Only the holder of the home's lock may migrate a store.
  const db = existsSync(path) ? new Sqlite(path) : openDatabase(path);
  try {
    return await work(sqliteVault(db, loadSecretKey(places)));
  } finally {
    db.close();
  }
}

/** Each from its variable, or else from the vault. Throws for one that is needed and missing. */
export async function obtainSecrets(places: Places, { name, secrets = {} }: Plugin): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  const stored = async (secret: string): Promise<string | undefined> =>
    existsSync(inHome(places, 'store')) || storeSettingsOf(places).url
      ? withVault(places, (vault) => vault.get(secretPrefix(name) + secret))
      : undefined;
  for (const [secret, { optional }] of Object.entries(secrets)) {
    const value = process.env[variableOf(name, secret)]?.trim() || (await stored(secret));
    if (value) found.set(secret, value);
    else if (!optional)
      throw new Error(
        `It needs its secret ${secret}. Run \`rigyard plugin secret ${name} ${secret}\`, or start the server with ${variableOf(name, secret)} set.`,
      );
  }
  return found;
}
