import { useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import type { RigInfo } from '../../src/client/index.js';
import { eventsQuery } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { clicksOf } from '../data/activity.js';

const MARK_MS = 3000;

/** Where the last action pressed the pointer, for a few seconds after it. */
export function useFreshClicks({ id, version }: RigInfo): [number, number][] {
  const { data: events } = useQuery(eventsQuery(useSession().yard, id));
  const [seen, setSeen] = useState(version);
  const last = events
    ?.slice(seen)
    .filter((event) => event.type === 'ActionEnded')
    .findLast((end) => clicksOf({ end }).length > 0);
  useEffect(() => {
    const timer = last && setTimeout(() => setSeen(last.version), MARK_MS);
    return () => clearTimeout(timer);
  }, [last]);
  return clicksOf({ end: last });
}
