import { type Claims, denialOf, type HeldClaim } from '../../actors/cluster/claims.js';
import type { Database } from './database.js';

const COLUMNS =
  'rig, key, workspace, conversation, person, agent, memory_bytes AS "memoryBytes", host, epoch, lost_by AS "lostBy"';

export function postgresClaims(db: Database, host: string): Claims {
  return {
    // It holds no lock while it decides, so a server that is cut off holds up nobody. If another claim got in, it starts over.
    async claim(request, terms) {
      const { rig, key, workspace, conversation, person, agent, memoryBytes } = request;
      for (;;) {
        const [seen] = await db.query<{ turn: number; held: HeldClaim[] | null }>(
          `SELECT claim_turn AS turn, (SELECT json_agg(held) FROM (SELECT ${COLUMNS} FROM claims) AS held) AS held FROM meta`,
        );
        const denial = denialOf(host, request, terms, seen?.held ?? []);
        if (denial) return denial;
        const [granted] = await db.query<{ previous: string | null }>(
          `WITH turn AS (UPDATE meta SET claim_turn = claim_turn + 1 WHERE claim_turn = $1 RETURNING 1)
          INSERT INTO claims SELECT $2, $3, $4, $5, $6, $7, $8, $9, 1 FROM turn
          RETURNING (SELECT rig FROM released_keys WHERE key = $3) AS previous`,
          seen?.turn ?? 0,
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
