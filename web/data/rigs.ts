import { type UseQueryOptions, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect } from 'react';
import type { AuditEvent, HistoryEvent, OpenedRig, RigInfo, Rigyard } from '../../src/client/index.js';
import { hasCode, queries } from './query-client.js';
import { useRead, useSession } from './session.js';

const GATHER_MS = 60;
const RETRY_MS = 2000;
/** The feed tells of changes. This finds out that the server has gone, or is back. */
const CHECK_MS = 5000;
const RECENT_RIGS = 200;

export function useLiveRigs(): UseQueryResult<RigInfo[]> {
  return useRead(['live'], (yard) => yard.rigs(), { refetchInterval: CHECK_MS, retry: false });
}

/** Live or not, newest first. */
export function useOpenedRigs(scope: { workspace?: string; conversation?: string } = {}): UseQueryResult<OpenedRig[]> {
  const { yard } = useSession();
  const limit = scope.conversation === undefined ? RECENT_RIGS : undefined;
  return useQuery({ queryKey: ['opened', scope], queryFn: async () => (await yard.replays({ ...scope, limit })).rigs });
}

export function useRig(id: string | undefined): UseQueryResult<RigInfo> {
  return useRead(['rig', id, 'info'], (yard) => yard.rig(id ?? '').info(), { enabled: id !== undefined });
}

/** Events never change, so each read takes only the new ones. */
export function eventsQuery(yard: Rigyard, id: string): UseQueryOptions<HistoryEvent[]> {
  const queryKey = ['rig', id, 'events'];
  return {
    queryKey,
    structuralSharing: false,
    async queryFn() {
      const known = queries.getQueryData<HistoryEvent[]>(queryKey) ?? [];
      const added: HistoryEvent[] = [];
      for await (const event of yard.rig(id).history(known.length)) added.push(event);
      return added.length > 0 ? [...known, ...added] : known;
    },
  };
}

function keysOutdatedBy({ rig, type }: AuditEvent): unknown[][] {
  const checkpoints = /^(Checkpoint|Step|StartingPoint|RigClosing|RigFailed)/.test(type) ? [['checkpoints']] : [];
  if (/^(WorkRescued|Rescue)/.test(type)) return [['rescues'], ['rig', rig]];
  if (type === 'ServerReloaded') return [['plugins'], ['offers'], ['server'], ['admin']];
  if (rig === null) return [['admin'], ...checkpoints];
  return [['live'], ['rig', rig], ...checkpoints, ...(/^Rig(Requested|Closed|Failed)$/.test(type) ? [['opened']] : [])];
}

/** Follows the server's feed, and reads again whatever an event has outdated. */
export function useFeed(): void {
  const { yard, signOut } = useSession();
  useEffect(() => {
    const outdated = new Map<string, unknown[]>();
    let left = false;
    let refreshing = false;
    let leave = (): void => {};
    // One round at a time, so that a busy rig cannot keep a read from ever ending.
    const refresh = async (): Promise<void> => {
      for (refreshing = true; outdated.size > 0; ) {
        await new Promise((resolve) => setTimeout(resolve, GATHER_MS));
        const keys = [...outdated.values()];
        outdated.clear();
        await Promise.all(
          keys.map(async (queryKey) => {
            // A read that began before the event may not show it.
            if (queries.isFetching({ queryKey }))
              await queries.invalidateQueries({ queryKey }, { cancelRefetch: false });
            await queries.invalidateQueries({ queryKey });
          }),
        );
      }
      refreshing = false;
    };
    const outdate = (keys: unknown[][]): void => {
      for (const key of keys) outdated.set(key.join(), key);
      if (!refreshing) void refresh();
    };
    const follow = async (): Promise<void> => {
      using feed = await yard.feed();
      leave = () => feed[Symbol.dispose]();
      if (left) return;
      outdate([['live'], ['rig'], ['opened'], ['checkpoints'], ['rescues'], ['plugins']]);
      for await (const event of feed) outdate(keysOutdatedBy(event));
    };
    const start = (): void =>
      void follow().catch((error: unknown) => {
        if (left) return;
        if (hasCode(error, 'unauthenticated')) signOut();
        else setTimeout(start, RETRY_MS);
      });
    start();
    return () => {
      left = true;
      leave();
    };
  }, [yard, signOut]);
}
