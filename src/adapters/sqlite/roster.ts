import type { Claims } from '../../actors/cluster/claims.js';
import type { ClusterHost, Roster } from '../../actors/cluster/roster.js';

/** Only the server that holds a home's lock opens its SQLite file, so that server is the whole roster. */
export function soloRoster(id: string, claims: Claims, beatMs?: number): Roster {
  let members: ClusterHost[] = [];
  return {
    id,
    isShared: false,
    beatMs,
    async join(card) {
      members = [{ ...card, id, state: 'up', silentMs: 0, leaseMs: Number.POSITIVE_INFINITY }];
    },
    beat: async () => ({ members, leases: await claims.all(), declared: [] }),
    members: async () => members,
    holds: async () => true,
    async leave() {
      members = [];
    },
  };
}
