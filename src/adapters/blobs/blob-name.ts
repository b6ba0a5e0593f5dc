import { createHash } from 'node:crypto';
import { DamagedBlob } from '../../events/store/store.js';

export const HASH = /^[0-9a-f]{64}$/;
export const hashOf = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');

/** Every store lays its blobs out alike, so that a plain copy moves them from one to another. */
export function blobName(hash: string): string {
  if (!HASH.test(hash)) throw new Error(`"${hash}" is not the hash of a blob.`);
  return `${hash.slice(0, 2)}/${hash}`;
}

export function verified(hash: string, bytes: Buffer | undefined): Buffer | undefined {
  if (!bytes || hashOf(bytes) === hash) return bytes;
  throw new DamagedBlob(
    'unavailable',
    `The blob ${hash} is damaged: its bytes no longer match its hash. Restore it from a backup, or remove it.`,
  );
}
