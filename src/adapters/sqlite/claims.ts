import type { Database } from 'better-sqlite3';
import {
  type Claim,
  type Claims,
  denialOf,
  type Denial,
  type HeldClaim,
  type Lease,
  type ClaimRequest,
  type Terms,
} from '../../actors/cluster/claims.js';

export function sqliteClaims(db: Database, host: string): Claims {
  const select = `SELECT rig, key, workspace, conversation, person, agent, memory_bytes AS memoryBytes, epoch,
    NULL AS lostBy, ? AS host FROM claims`;
  const all = db.prepare<[string], HeldClaim>(select);
  const one = db.prepare<[string, string], HeldClaim>(`${select} WHERE rig = ?`);
  const lastHolder = db.prepare<[string | null], { rig: string }>('SELECT rig FROM released_keys WHERE key = ?');
  const insert =
    db.prepare<ClaimRequest>(`INSERT INTO claims (rig, key, workspace, conversation, person, agent, memory_bytes, epoch)
    VALUES (@rig, @key, @workspace, @conversation, @person, @agent, @memoryBytes, 1)`);
  const remember = db.prepare(
    'INSERT OR REPLACE INTO released_keys SELECT key, rig FROM claims WHERE rig = ? AND key IS NOT NULL',
  );
  const remove = db.prepare('DELETE FROM claims WHERE rig = ?');
  const resize = db.prepare('UPDATE claims SET memory_bytes = @bytes WHERE rig = @rig AND memory_bytes <> @bytes');
  const raiseEpochs = db.prepare<[string | null], Lease>(
    'UPDATE claims SET epoch = epoch + 1 WHERE rig = coalesce(?, rig) RETURNING rig, epoch, NULL AS lostBy',
  );

  const claim = db.transaction((request: ClaimRequest, terms: Terms): Claim => {
    const denial = denialOf(host, request, terms, all.all(host));
    if (denial) return denial;
    insert.run(request);
    return { kind: 'granted', epoch: 1, previous: lastHolder.get(request.key)?.rig ?? null };
  });
  const reserve = db.transaction((request: ClaimRequest, terms: Terms): Denial | undefined => {
    const denial = denialOf(host, request, terms, all.all(host));
    if (!denial) resize.run({ rig: request.rig, bytes: request.memoryBytes });
    return denial;
  });
  const release = db.transaction((rig: string): void => {
    remember.run(rig);
    remove.run(rig);
  });

  return {
    claim: async (request, terms) => claim.immediate(request, terms),
    reserveMemory: async (request, terms) => reserve.immediate(request, terms),
    releaseMemory: async (rig) => void resize.run({ rig, bytes: 0 }),
    // No other host shares this store.
    setLasting: async () => {},
    transfer: () => Promise.reject(new Error('This store has only one host.')),
    release: async (rig) => release.immediate(rig),
    takeOver: async (rig) => raiseEpochs.all(rig ?? null),
    get: async (rig) => one.get(host, rig),
    all: async () => all.all(host),
  };
}
