import { Anchor, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RigInfo, UsageInfo } from '../../src/client/index.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { StopButton } from '../conversation/live-pane.js';
import { rigLink } from '../data/links.js';
import { useLiveRigs } from '../data/rigs.js';
import { useRead } from '../data/session.js';
import { Hint } from '../parts/hint.js';
import { type Columns, LoadedGrid, Section } from '../parts/page.js';
import { EnclosureBadge, StateBadge, SurfaceIcon } from '../parts/rig-marks.js';
import { Loaded } from '../parts/states.js';
import { counted, fromNow, nameOf } from '../parts/wording.js';
import { Hosts, useHosts } from './hosts.js';
import { MemoryChart, roughSize } from './memory-chart.js';

const POLL_MS = 3000;

function columnsWith(usage: UsageInfo | undefined, showsHost: boolean): Columns<RigInfo> {
  const of = ({ id }: RigInfo): UsageInfo['rigs'][number] | undefined => usage?.rigs.find((each) => each.id === id);
  return {
    Rig: (rig) => (
      <Group gap="xs" wrap="nowrap">
        <SurfaceIcon surface={rig.surface} />
        <div>
          <Anchor component={Link} href={rigLink(rig.id)} inherit>
            {nameOf(rig)}
          </Anchor>
          <Text c="dimmed" size="xs" maw={180} truncate>
            {rig.conversation ?? rig.id}
          </Text>
        </div>
      </Group>
    ),
    Owner: ({ opened_by }) => describeAuthor(opened_by),
    ...(showsHost && { Host: ({ host }: RigInfo) => host }),
    State: ({ state }) => <StateBadge state={state} />,
    Enclosure: (rig) => <EnclosureBadge {...rig} />,
    CPU: (rig) => of(rig)?.cpu_percent?.toFixed().concat('%'),
    Memory: (rig) =>
      rig.hibernation
        ? `${roughSize(rig.hibernation.bytes)} on disk`
        : `${roughSize(of(rig)?.used_bytes ?? 0)} of ${roughSize(rig.memory_bytes)}`,
    Parks: ({ parks_at, state }) =>
      parks_at ? fromNow(parks_at) : state === 'ready' || state === 'booting' ? 'In use' : null,
    Closes: ({ closes_at }) => closes_at && fromNow(closes_at),
    Actions: (rig) => <StopButton rig={rig} />,
  };
}

export function Overview(): ReactNode {
  const usage = useRead(['usage'], (yard) => yard.usage(), { refetchInterval: POLL_MS });
  const { data: hosts = [] } = useHosts();
  const several = hosts.length > 1;
  return (
    <>
      {several && <Hosts />}
      <Section
        title={several && usage.data ? `Memory of ${usage.data.host}` : 'Memory'}
        text="A rig reserves its whole size from the budget, and uses only what it touches."
      >
        <Loaded query={usage}>
          {(found) => (
            <>
              <MemoryChart usage={found} />
              <Hint>
                The pool has {counted(found.pool.machines, 'machine')} ready. On disk, checkpoints, steps, forks and
                hibernated rigs take {roughSize(found.snapshots.bytes)} of {roughSize(found.snapshots.budget_bytes)}.
              </Hint>
            </>
          )}
        </Loaded>
      </Section>
      <Section title="Live rigs">
        <LoadedGrid
          label="Table of live rigs"
          query={useLiveRigs()}
          keyOf={({ id }) => id}
          columns={columnsWith(usage.data, several)}
          minWidth={980}
          whenEmpty="No rig is running."
        />
      </Section>
    </>
  );
}
