import { Stack, Tabs } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Plug } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { RigInfo } from '../../src/client/index.js';
import { may } from '../../src/protocol/rights.js';
import { mayReplay } from '../data/rights.js';
import { eventsQuery } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { linesOf } from '../data/activity.js';
import { offerStep } from '../forks/below-line.js';
import { ForksPanel } from '../forks/forks-panel.js';
import { LongList } from '../parts/long-list.js';
import { Loaded } from '../parts/states.js';
import { type ReadMoment, ActivityLine } from '../parts/activity-line.js';
import { nameOf } from '../parts/wording.js';
import { AskCard } from './ask-card.js';
import { ChangesPanel } from './changes-panel.js';
import { NetworkPanel } from './network-panel.js';
import { PortsPanel, usePorts } from './ports-panel.js';

function Activity({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const events = useQuery(eventsQuery(session.yard, rig.id));
  const lines = useMemo(() => linesOf(rig.id, events.data ?? []).reverse(), [rig.id, events.data]);
  const [expanded, expand] = useState<string>();
  const read: ReadMoment = (id, at) => session.yard.rig(id).recording.at(at);
  return (
    <Loaded query={events}>
      {() => (
        <LongList label="Activity, newest first" items={lines} keyOf={({ key }) => key}>
          {(line) => (
            <>
              <ActivityLine
                line={line}
                expanded={line.key === expanded}
                read={mayReplay(session, rig) ? read : undefined}
                onClick={() => expand(line.key === expanded ? undefined : line.key)}
              />
              {offerStep(line)}
            </>
          )}
        </LongList>
      )}
    </Loaded>
  );
}

export function SidePanel({ rig }: { rig: RigInfo }): ReactNode {
  const { me } = useSession();
  const enclosed = rig.enclosure !== 'none';
  const listening = usePorts(rig).data?.filter((port) => port.listening).length ?? 0;
  const plug = (
    <Plug
      color={listening > 0 ? 'var(--mantine-color-teal-6)' : undefined}
      fill={listening > 0 ? 'var(--mantine-color-teal-4)' : 'none'}
    />
  );
  const panels = {
    Activity: <Activity rig={rig} />,
    ...(enclosed && { Ports: <PortsPanel rig={rig} />, Network: <NetworkPanel rig={rig} /> }),
    ...(rig.surface === 'terminal' && may(me, 'read_files') && { Changes: <ChangesPanel rig={rig} /> }),
    ...(rig.can_fork && { Forks: <ForksPanel rig={rig} /> }),
  };
  // The pane itself shows an ask that a boot waits for.
  const asks = rig.asks.filter(({ topic }) => rig.state !== 'booting' || (topic !== 'native' && topic !== 'phone'));
  return (
    <aside className="side" aria-label={`About ${nameOf(rig)}`}>
      {asks.length > 0 && (
        <Stack gap="xs" p="xs" mah="50%" style={{ overflow: 'auto', flex: 'none' }}>
          {asks.map((ask) => (
            <AskCard key={ask.id} ask={ask} />
          ))}
        </Stack>
      )}
      <Tabs defaultValue="Activity" keepMounted={false} display="contents">
        <Tabs.List px={4} mih={45} style={{ flexWrap: 'nowrap' }}>
          {Object.keys(panels).map((name) => (
            <Tabs.Tab
              key={name}
              value={name}
              px={Object.keys(panels).length > 4 ? 8 : 'sm'}
              fz={13}
              leftSection={name === 'Ports' && plug}
              aria-label={name === 'Ports' ? `Ports, ${listening} listening` : name}
            >
              {name}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(panels).map(([name, panel]) => (
          <Tabs.Panel key={name} value={name} className="pane" style={{ border: 0, flex: 1, height: 'auto' }}>
            {panel}
          </Tabs.Panel>
        ))}
      </Tabs>
    </aside>
  );
}
