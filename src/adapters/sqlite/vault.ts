import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import type { Database } from 'better-sqlite3';
import type { Vault } from '../../actors/ports.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function sqliteVault(db: Database, secretKey: Buffer): Vault {
  const key = Buffer.from(hkdfSync('sha256', secretKey, '', 'rigyard vault', 32));
  const select = db.prepare<[string], { sealed: Buffer }>('SELECT sealed FROM vault WHERE name = ?');
  const replace = db.prepare('INSERT OR REPLACE INTO vault (name, sealed) VALUES (?, ?)');
  const remove = db.prepare('DELETE FROM vault WHERE name = ?');
  const starting = db.prepare<[string], { name: string }>('SELECT name FROM vault WHERE instr(name, ?) = 1');

  // The name is authenticated with the value, so that one entry cannot be moved to another's place.
  return {
    async get(name) {
      const sealed = select.get(name)?.sealed;
      if (!sealed) return undefined;
      try {
        const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
        decipher.setAAD(Buffer.from(name)).setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
        return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
      } catch {
        return undefined; // Whoever needs it says that it has to be set again.
      }
    },
    async put(name, value) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(name));
      const text = Buffer.concat([cipher.update(value), cipher.final()]);
      replace.run(name, Buffer.concat([nonce, cipher.getAuthTag(), text]));
    },
    remove: async (name) => void remove.run(name),
    names: async (prefix) => starting.all(prefix).map(({ name }) => name),
  };
}
