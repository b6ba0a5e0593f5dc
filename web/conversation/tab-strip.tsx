import { ActionIcon, Menu, UnstyledButton } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import { Columns2, Plus, ShieldOff, X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Offer, RigInfo } from '../../src/client/index.js';
import { isHostShell, isPhone } from '../../src/protocol/rig.js';
import { useRead } from '../data/session.js';
import { IconButton } from '../parts/buttons.js';
import { Hint } from '../parts/hint.js';
import { StateDot, SurfaceIcon } from '../parts/rig-marks.js';
import { HOST_SLOT } from '../parts/wording.js';
import { keyOf, type Layout, type Tab, titleOf } from './layout.js';

export function useOffers(): UseQueryResult<Offer[]> {
  return useRead(['offers'], (yard) => yard.offers(), { staleTime: 30_000, meta: { onRequest: true } });
}

/** The kind's own slot if it has no tab yet, and otherwise the next free number. */
function nextTab(offer: Offer, tabs: readonly Tab[]): Tab {
  const { surface, engine } = offer;
  if (isHostShell(offer)) return { surface, engine, slot: HOST_SLOT, onHost: true };
  for (let number = 1; ; number++) {
    const tab = { surface, engine, slot: number === 1 ? 'default' : String(number), onHost: false };
    if (!tabs.some((each) => keyOf(each) === keyOf(tab))) return tab;
  }
}

function AddMenu({ layout }: { layout: Layout }): ReactNode {
  const { data: offers = [], error } = useOffers();
  const listed = [...offers.filter((offer) => offer.default), ...offers.filter(({ backend }) => backend === 'native')];
  const noteOn = (offer: Offer, { slot, onHost }: Tab): string | undefined => {
    // A phone's tab gives the fix, which is long.
    if (!offer.available) return isPhone(offer) ? offer.detail : `${offer.detail} ${offer.fix}`;
    if (isPhone(offer) && slot === 'default') return "Not enclosed: it has the host's network.";
    if (onHost) return 'Not enclosed. The owner confirms each one.';
    return slot === 'default' ? undefined : `Another, to compare. A tool uses it only if it names the slot ${slot}.`;
  };
  return (
    <Menu position="bottom-start" width={310} shadow="md">
      <Menu.Target>
        <ActionIcon variant="subtle" color="gray" aria-label="Add a tab">
          <Plus />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        {listed.length === 0 && <Menu.Label>{error?.message ?? 'Loading…'}</Menu.Label>}
        {listed.map((offer) => {
          const tab = nextTab(offer, layout.tabs);
          return (
            <Menu.Item
              key={keyOf(tab)}
              leftSection={tab.onHost ? <ShieldOff /> : <SurfaceIcon surface={tab.surface} />}
              onClick={() => layout.show(tab)}
            >
              {titleOf(tab)}
              {!offer.available && ': unavailable'}
              <Hint small>{noteOn(offer, tab)}</Hint>
            </Menu.Item>
          );
        })}
      </Menu.Dropdown>
    </Menu>
  );
}

export function TabStrip({ layout, live }: { layout: Layout; live: readonly RigInfo[] }): ReactNode {
  return (
    <nav className="tabs" aria-label="Rigs">
      {layout.tabs.map((tab) => {
        const title = titleOf(tab);
        const shown = layout.shown.includes(tab);
        const rig = live.find((each) => keyOf(each) === keyOf(tab));
        return (
          <div key={keyOf(tab)} className="tab" data-shown={shown || undefined}>
            <UnstyledButton className="tab-name" aria-current={tab === layout.current} onClick={() => layout.show(tab)}>
              <SurfaceIcon surface={tab.surface} />
              {title}
              <StateDot state={rig?.state} />
            </UnstyledButton>
            {(!shown || layout.shown.length > 1) && (
              <IconButton
                label={shown ? `Hide ${title}` : `Show ${title} side by side`}
                size={24}
                variant={shown ? 'light' : 'subtle'}
                onClick={() => layout.toggleBeside(tab)}
              >
                <Columns2 />
              </IconButton>
            )}
            {!rig && (
              <IconButton label={`Remove the tab ${title}`} size={24} onClick={() => layout.remove(tab)}>
                <X />
              </IconButton>
            )}
          </div>
        );
      })}
      <AddMenu layout={layout} />
    </nav>
  );
}
