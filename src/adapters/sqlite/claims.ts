import type { Database } from 'better-sqlite3';
import type { Claim, Claims } from '../../actors/ports.js';

export function sqliteClaims(db: Database): Claims {
  const holder = db.prepare<[string | null], { rig: string }>('SELECT rig FROM claims WHERE key = ?');
  const lastHolder = db.prepare<[string | null], { rig: string }>('SELECT rig FROM released_keys WHERE key = ?');
  const claimed = db.prepare<[], { bytes: number }>('SELECT total(memory_bytes) AS bytes FROM claims');
  const insert = db.prepare('INSERT INTO claims (rig, key, memory_bytes, epoch) VALUES (?, ?, ?, 1)');
  const remember = db.prepare(
    'INSERT OR REPLACE INTO released_keys SELECT key, rig FROM claims WHERE rig = ? AND key IS NOT NULL',
  );
  const remove = db.prepare('DELETE FROM claims WHERE rig = ?');
  const raiseEpochs = db.prepare<[], { rig: string; epoch: number }>(
    'UPDATE claims SET epoch = epoch + 1 RETURNING rig, epoch',
  );

  const claim = db.transaction(({ rig, key, memoryBytes, budgetBytes }: Parameters<Claims['claim']>[0]): Claim => {
    const taken = holder.get(key);
    if (taken) return { kind: 'taken', rig: taken.rig };
    const missingBytes = (claimed.get()?.bytes ?? 0) + memoryBytes - budgetBytes;
    if (missingBytes > 0) return { kind: 'short', missingBytes };
    insert.run(rig, key, memoryBytes);
    return { kind: 'granted', epoch: 1, previous: lastHolder.get(key)?.rig ?? null };
  });
  const release = db.transaction((rig: string): void => {
    remember.run(rig);
    remove.run(rig);
  });

  return {
    claim: async (request) => claim.immediate(request),
    release: async (rig) => release.immediate(rig),
    takeOver: async () => raiseEpochs.all(),
  };
}
