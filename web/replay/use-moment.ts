import { keepPreviousData, type UseQueryOptions, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect } from 'react';
import type { RecordedMoment } from '../../src/client/index.js';
import { queries } from '../data/query-client.js';
import { countUntil } from '../data/activity.js';
import type { Source, Track } from './reel.js';

/** Stretches are large, so only those near the playhead are kept. */
const KEPT_MS = 20_000;

/** The stretch that shows that time. While it is read, the last one stays; and the next is read ahead. */
export function useMoment(
  { read }: Source,
  { rig, stretches }: Track,
  time: number,
): UseQueryResult<RecordedMoment> & { begun: boolean } {
  const index = countUntil(stretches, time, ({ from }) => Date.parse(from)) - 1;
  const queryOf = (at: string | undefined): UseQueryOptions<RecordedMoment> => ({
    queryKey: ['stretch', rig.id, at],
    queryFn: () => read(rig.id, at ?? ''),
    enabled: at !== undefined,
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: KEPT_MS,
    structuralSharing: false,
    meta: { onRequest: true },
  });
  const moment = useQuery({ ...queryOf(stretches[index]?.from), placeholderData: keepPreviousData });
  const next = moment.isFetching ? undefined : stretches[index + 1]?.from;
  useEffect(() => void (next && queries.prefetchQuery(queryOf(next))), [next]);
  return { ...moment, begun: index >= 0 };
}
