import { type Claims, denialOf, type HeldClaim } from '../../actors/cluster/claims.js';
import type { Database } from './database.js';

const COLUMNS =
  'rig, key, workspace, conversation, person, agent, memory_bytes AS "memoryBytes", host, epoch, lost_by AS "lostBy"';

export function postgresClaims(db: Database, host: string): Claims {
  const look = async (): Promise<{ turn: number; held: HeldClaim[] }> => {
    const [seen] = await db.query<{ turn: number; held: HeldClaim[] | null }>(
      `SELECT claim_turn AS turn, (SELECT json_agg(held) FROM (SELECT ${COLUMNS} FROM claims) AS held) AS held FROM meta`,
    );
    return { turn: seen?.turn ?? 0, held: seen?.held ?? [] };
  };
  return {
    // It holds no lock while it decides, so a server that is cut off holds up nobody. If another claim got in, it starts over.
    async claim(request, terms) {
      const { rig, key, workspace, conversation, person, agent, memoryBytes } = request;
      for (;;) {
        const { turn, held } = await look();
        const denial = denialOf(host, request, terms, held);
        if (denial) return denial;
        const [granted] = await db.query<{ previous: string | null }>(
          `WITH turn AS (UPDATE meta SET claim_turn = claim_turn + 1 WHERE claim_turn = $1 RETURNING 1)
          INSERT INTO claims SELECT $2, $3, $4, $5, $6, $7, $8, $9, 1 FROM turn
          RETURNING (SELECT rig FROM released_keys WHERE key = $3) AS previous`,
          turn,
          rig,
          key,
          workspace,
          conversation,
          person,
          agent,
          memoryBytes,
          host,
        );
        if (granted) return { kind: 'granted', epoch: 1, previous: granted.previous };
      }
    },
    async reserveMemory(request, terms) {
      for (;;) {
        const { turn, held } = await look();
        const denial = denialOf(host, request, terms, held);
        if (denial) return denial;
        const won = await db.query(
          `WITH turn AS (UPDATE meta SET claim_turn = claim_turn + 1 WHERE claim_turn = $1 RETURNING 1),
          grown AS (UPDATE claims SET memory_bytes = $2 FROM turn WHERE rig = $3 AND host = $4)
          SELECT FROM turn`,
          turn,
          request.memoryBytes,
          request.rig,
          host,
        );
        if (won.length > 0) return undefined;
      }
    },
    async releaseMemory(rig) {
      await db.query('UPDATE claims SET memory_bytes = 0 WHERE rig = $1 AND host = $2 AND memory_bytes > 0', rig, host);
    },
    async setLasting(rig, lasting) {
      await db.query('UPDATE claims SET lasting = $2 WHERE rig = $1 AND lasting <> $2', rig, lasting);
    },
    async transfer(rig, to) {
      await db.query('SELECT transfer($1, $2, $3)', rig, host, to);
    },
    async release(rig) {
      await db.query(
        `WITH gone AS (DELETE FROM claims WHERE rig = $1 AND host = $2 RETURNING key, rig)
        INSERT INTO released_keys SELECT * FROM gone WHERE key IS NOT NULL ON CONFLICT (key) DO UPDATE SET rig = excluded.rig`,
        rig,
        host,
      );
    },
    takeOver: (rig) => db.query('SELECT rig, epoch, lost_by AS "lostBy" FROM take_over($1, $2)', host, rig ?? null),
    get: async (rig) => (await db.query<HeldClaim>(`SELECT ${COLUMNS} FROM claims WHERE rig = $1`, rig))[0],
    all: () => db.query(`SELECT ${COLUMNS} FROM claims`),
  };
}
