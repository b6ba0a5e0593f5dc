import { randomUUID } from 'node:crypto';
import type { Heartbeat, HostCard, ClusterHost, Roster } from '../../actors/cluster/roster.js';
import { Outage } from '../../events/store/store.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Database } from './database.js';

const BEATS_PER_LEASE = 5;

const TWIN =
  'This happens when a home is copied with its file host.id. Remove that file from the copy, and start its server again.';

export function postgresRoster(db: Database, id: string, leaseMs: number): Roster {
  const incarnation = randomUUID();
  let joined: HostCard | undefined;

  async function join(card: HostCard): Promise<void> {
    await db.query(`DELETE FROM hosts WHERE state <> 'up' AND seen_at < now() - interval '7 days'
      AND NOT EXISTS (SELECT FROM claims WHERE host = hosts.id)`);
    const rows = await db.query(
      `INSERT INTO hosts VALUES ($1, $2, $3, 'up', $4 * interval '1 millisecond', now(), now())
      ON CONFLICT (id) DO UPDATE SET (incarnation, card, state, lease, seen_at, steady_since) =
        (excluded.incarnation, excluded.card, 'up', excluded.lease, now(), now())
      WHERE hosts.state <> 'up' OR hosts.seen_at < now() - hosts.lease
        OR (hosts.card -> 'machine', hosts.card -> 'home') = (excluded.card -> 'machine', excluded.card -> 'home')
      RETURNING id`,
      id,
      incarnation,
      JSON.stringify(card),
      leaseMs,
    );
    if (rows.length === 0) throw new RigyardError('unavailable', `Another server runs as this host. ${TWIN}`);
    // It may no longer have the plugins that it did this work for.
    await db.query('DELETE FROM duties WHERE host = $1', id);
    joined = card;
  }

  const members = async (): Promise<ClusterHost[]> =>
    (await db.query<{ member: ClusterHost }>('SELECT member FROM members ORDER BY id')).map(({ member }) => member);

  return {
    id,
    isShared: true,
    beatMs: leaseMs / BEATS_PER_LEASE,
    join,
    members,
    async beat(steady) {
      const [row] = await db.urgent<{ beat: Heartbeat | null }>('SELECT beat($1, $2, $3)', id, incarnation, steady);
      if (row?.beat) return row.beat;
      if (!joined || (await members()).some((each) => each.id === id))
        throw new Outage(`Another server has joined as this host. ${TWIN}`);
      await join(joined);
      throw new Outage(
        'This host was away for so long that the database removed it from its list of hosts. It has joined again.',
      );
    },
    async holds(duty) {
      const [holder] = await db.query<{ host: string }>(
        "SELECT host FROM duties JOIN hosts ON hosts.id = host WHERE name = $1 AND state = 'up'",
        duty,
      );
      if (holder) return holder.host === id;
      const taken = await db.query(
        `INSERT INTO duties SELECT $1, id FROM hosts WHERE id = $2 AND state = 'up'
        ON CONFLICT (name) DO UPDATE SET host = excluded.host
        WHERE NOT EXISTS (SELECT FROM hosts WHERE id = duties.host AND state = 'up')
        RETURNING host`,
        duty,
        id,
      );
      return taken.length > 0;
    },
    async leave() {
      await db.query("UPDATE hosts SET state = 'stopped' WHERE id = $1 AND incarnation = $2", id, incarnation);
    },
  };
}
