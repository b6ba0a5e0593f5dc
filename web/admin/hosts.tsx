import { Button } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { HostInfo, RigInfo } from '../../src/client/index.js';
import { hostStatus } from '../../src/protocol/hosts.js';
import { useRead, useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Hint } from '../parts/hint.js';
import { type Columns, LoadedGrid, Section } from '../parts/page.js';
import { StateBadge } from '../parts/rig-marks.js';
import { fromNow } from '../parts/wording.js';
import { roughSize } from './memory-chart.js';

const POLL_MS = 3000;
const DOTS: Record<string, RigInfo['state']> = { up: 'ready', silent: 'booting', lost: 'failed', draining: 'parked' };

export function useHosts(): UseQueryResult<HostInfo[]> {
  return useRead(['admin', 'hosts'], (yard) => yard.hosts(), { refetchInterval: POLL_MS });
}

function DrainButton({ host }: { host: HostInfo }): ReactNode {
  const { yard } = useSession();
  const change = useChange(() => (host.draining ? yard.resumeHost(host.id) : yard.drainHost(host.id)));
  const verb = host.draining ? 'Resume' : 'Drain';
  return (
    <Button
      size="compact-xs"
      variant="default"
      aria-label={`${verb} ${host.name}`}
      loading={change.isPending}
      onClick={() => change.mutate()}
    >
      {verb}
    </Button>
  );
}

const COLUMNS: Columns<HostInfo> = {
  Host: ({ name, address, answering }) => (
    <>
      {name}
      <Hint small>
        {address}
        {answering && ', serves this page'}
      </Hint>
    </>
  ),
  State: (host) => <StateBadge state={DOTS[hostStatus(host)] ?? 'closed'} word={hostStatus(host)} />,
  Rigs: ({ rigs, hibernated }) => (hibernated > 0 ? `${rigs}, and ${hibernated} hibernated` : rigs),
  Memory: (host) => `${roughSize(host.reserved_bytes)} of ${roughSize(host.memory_budget_bytes)}`,
  Version: ({ version }) => version,
  'Last heard': ({ state, seen_at }) => (state === 'up' ? 'Now' : fromNow(seen_at)),
};

export function Hosts(): ReactNode {
  const { me } = useSession();
  const drain = {
    Actions: (host: HostInfo): ReactNode => (host.state === 'up' || host.draining) && <DrainButton host={host} />,
  };
  return (
    <Section
      title="Hosts"
      text="The servers that share this store. One that is draining takes no new conversations, and its rigs run on."
    >
      <LoadedGrid
        label="Table of hosts"
        query={useHosts()}
        keyOf={({ id }) => id}
        columns={me.role === 'owner' ? { ...COLUMNS, ...drain } : COLUMNS}
        minWidth={680}
        whenEmpty="There are no hosts."
      />
    </Section>
  );
}
