import type { Database } from 'better-sqlite3';
import type { Vault } from '../../actors/host/vault.js';
import { sealedVault } from '../vault/sealed-vault.js';

export function sqliteVault(db: Database, secretKey: Buffer): Vault {
  const select = db.prepare<[string], Buffer>('SELECT sealed FROM vault WHERE name = ?').pluck();
  const replace = db.prepare('INSERT OR REPLACE INTO vault (name, sealed) VALUES (?, ?)');
  const insert = db.prepare('INSERT OR IGNORE INTO vault (name, sealed) VALUES (?, ?)');
  const remove = db.prepare<[string], Buffer>('DELETE FROM vault WHERE name = ? RETURNING sealed').pluck();
  const starting = db.prepare<[string], string>('SELECT name FROM vault WHERE instr(name, ?) = 1').pluck();

  return sealedVault(
    {
      get: async (name) => select.get(name),
      put: async (name, sealed) => void replace.run(name, sealed),
      async add(name, sealed) {
        insert.run(name, sealed);
        return select.get(name);
      },
      remove: async (name) => remove.all(name)[0],
      names: async (prefix) => starting.all(prefix),
    },
    secretKey,
  );
}
