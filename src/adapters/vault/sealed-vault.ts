import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import type { Vault } from '../../actors/host/vault.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Where a vault's entries lie, encrypted. */
export interface VaultTable {
  get(name: string): Promise<Buffer | undefined>;
  put(name: string, sealed: Buffer): Promise<void>;
  /** Gives the one that stands afterwards. */
  add(name: string, sealed: Buffer): Promise<Buffer | undefined>;
  /** Gives the one that it removed. */
  remove(name: string): Promise<Buffer | undefined>;
  names(prefix: string): Promise<string[]>;
}

/** The name is authenticated with the value, so that one entry cannot be moved to another's place. */
export function sealedVault(table: VaultTable, secretKey: Buffer): Vault {
  const key = Buffer.from(hkdfSync('sha256', secretKey, '', 'rigyard vault', 32));

  function seal(name: string, value: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(name));
    const text = Buffer.concat([cipher.update(value), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), text]);
  }

  function open(name: string, sealed: Buffer | undefined): string | undefined {
    if (!sealed) return undefined;
    try {
      const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(name)).setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined; // Whoever needs it says that it has to be set again.
    }
  }

  const put: Vault['put'] = (name, value) => table.put(name, seal(name, value));
  return {
    get: async (name) => open(name, await table.get(name)),
    put,
    add: async (name, value) =>
      open(name, await table.add(name, seal(name, value))) ?? put(name, value).then(() => value),
    take: async (name) => open(name, await table.remove(name)),
    async remove(name) {
      await table.remove(name);
    },
    names: (prefix) => table.names(prefix),
  };
}
