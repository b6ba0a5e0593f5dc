import { useLocalStorage } from '@mantine/hooks';
import { useEffect } from 'react';
import type { RigInfo } from '../../src/client/index.js';
import { isHostShell } from '../../src/protocol/rig.js';
import type { Conversation } from '../data/links.js';
import { useSession } from '../data/session.js';
import { HOST_SLOT, type Kind, nameOf } from '../parts/wording.js';

/** A place for a rig. It is there whether or not a machine runs in it. */
export interface Tab extends Kind {
  onHost: boolean;
  /** A fork's. No other rig comes to its slot, so it goes once it is neither live nor shown. */
  passing?: boolean;
}

interface Saved {
  tabs: Tab[];
  /** The keys of those on the screen, left to right. */
  shown: string[];
  current?: string;
}

export interface Layout {
  tabs: Tab[];
  shown: Tab[];
  current: Tab | undefined;
  /** In place of the current one. */
  show: (tab: Tab) => void;
  toggleBeside: (tab: Tab) => void;
  remove: (tab: Tab) => void;
}

const MAX_SHOWN = 3;

export const keyOf = ({ surface, engine, slot }: Kind): string => JSON.stringify([surface, engine, slot]);

export const isCopy = ({ parent }: Pick<RigInfo, 'parent'>): boolean => parent !== null && !parent.starting_point;

export const tabOf = ({ surface, engine, slot, backend, enclosure, parent }: RigInfo): Tab => ({
  surface,
  engine,
  slot,
  onHost: isHostShell({ backend, surface, enclosure }),
  passing: isCopy({ parent }),
});

export const titleOf = (tab: Tab): string => (tab.onHost && tab.slot === HOST_SLOT ? 'Host shell' : nameOf(tab));

/** A conversation's tabs, as this person left them in this browser, and one for each live rig. */
export function useLayout(
  { workspace, conversation }: Conversation,
  live: readonly RigInfo[],
  past: readonly Tab[],
): Layout {
  const { me } = useSession();
  const [saved, save] = useLocalStorage<Saved>({
    key: `layout ${JSON.stringify([me.name, workspace, conversation])}`,
    defaultValue: { tabs: [...past], shown: [] },
    getInitialValueInEffect: false,
    sync: false,
  });
  const lasting = saved.tabs.filter((tab) => !tab.passing || saved.shown.includes(keyOf(tab)));
  const byKey = new Map([...lasting, ...live.map(tabOf)].map((tab) => [keyOf(tab), tab]));
  const tabs = [...byKey.values()];
  const chosen = saved.shown.filter((key) => byKey.has(key));
  const first = live[0] ?? tabs[0];
  const shown = chosen.length > 0 || !first ? chosen : [keyOf(first)];
  const current = shown.find((key) => key === saved.current) ?? shown[0];
  useEffect(() => {
    if (tabs.some((tab) => !saved.tabs.some((each) => keyOf(each) === keyOf(tab)))) save({ tabs, shown, current });
  });

  const including = (tab: Tab): Tab[] => (byKey.has(keyOf(tab)) ? tabs : [...tabs, tab]);
  return {
    tabs,
    shown: shown.flatMap((key) => byKey.get(key) ?? []),
    current: byKey.get(current ?? ''),
    show(tab) {
      const key = keyOf(tab);
      const replaced = shown.includes(key) ? shown : shown.map((each) => (each === current ? key : each));
      save({ tabs: including(tab), shown: replaced.length > 0 ? replaced : [key], current: key });
    },
    toggleBeside(tab) {
      const key = keyOf(tab);
      const others = shown.filter((each) => each !== key);
      save({ tabs, shown: shown.includes(key) ? others : [...others, key].slice(-MAX_SHOWN), current: key });
    },
    remove: (tab) => save({ tabs: tabs.filter((each) => each !== tab), shown, current }),
  };
}
