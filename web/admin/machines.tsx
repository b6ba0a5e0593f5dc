import { Badge, Group, Stack, Text } from '@mantine/core';
import { type UseQueryResult, useQueryClient } from '@tanstack/react-query';
import { TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Offer, ServerInfo } from '../../src/client/index.js';
import { useOffers } from '../conversation/tab-strip.js';
import { useRead, useSession } from '../data/session.js';
import { AddLine } from '../parts/add-line.js';
import { Hint } from '../parts/hint.js';
import { type Columns, LoadedGrid, Section } from '../parts/page.js';
import { Loaded } from '../parts/states.js';
import { capitalised, counted, fromNow } from '../parts/wording.js';
import { useHosts } from './hosts.js';

const POLL_MS = 30_000;

function useServer(): UseQueryResult<ServerInfo> {
  return useRead(['server'], (yard) => yard.server(), { refetchInterval: POLL_MS, meta: { onRequest: true } });
}

export function Warnings(): ReactNode {
  return (
    <Section title="Warnings">
      <Loaded query={useServer()}>
        {({ warnings }) =>
          warnings.length === 0 ? (
            <Hint>There are none.</Hint>
          ) : (
            warnings.map(({ message, at, count }) => (
              <Group key={message} gap="xs" wrap="nowrap" align="start">
                <TriangleAlert color={`var(--mantine-color-${at ? 'red' : 'orange'}-6)`} style={{ marginTop: 2 }} />
                <Text size="sm">
                  {message}
                  {at && (
                    <Text
                      span
                      inherit
                      c="dimmed"
                    >{` (${counted(count, 'time')}, last ${fromNow(at)}; the server's log has more)`}</Text>
                  )}
                </Text>
              </Group>
            ))
          )
        }
      </Loaded>
    </Section>
  );
}

function BridgeForm(): ReactNode {
  const { yard } = useSession();
  const queries = useQueryClient();
  const install = async (sha256: string): Promise<void> => {
    await yard.installBridge('ios', { sha256 });
    await queries.invalidateQueries({ queryKey: ['offers'] });
  };
  return <AddLine label="The bridge's checksum" placeholder="SHA-256" verb="Install the bridge" submit={install} />;
}

const OFFER_COLUMNS: Columns<Offer> = {
  Kind: ({ surface, engine }) => capitalised(engine ?? surface),
  Backend: (offer) => `${offer.backend}${offer.default ? ' (default)' : ''}`,
  Status: ({ available }) => (
    <Badge color={available ? 'teal' : 'red'} miw="max-content">
      {available ? 'Can boot' : 'Cannot boot'}
    </Badge>
  ),
  Detail: ({ detail, fix, gap }) => (
    <Stack gap="xs" style={{ overflowWrap: 'anywhere' }}>
      {[detail, fix].join(' ')}
      {gap === 'bridge' && <BridgeForm />}
    </Stack>
  ),
};

export function Machines(): ReactNode {
  const server = useServer();
  const { data: hosts = [] } = useHosts();
  return (
    <Section
      title={hosts.length > 1 ? 'What these hosts can boot' : 'What this server can boot'}
      text={server.data && `Rigyard ${server.data.version}`}
    >
      <LoadedGrid
        label="Table of kinds"
        query={useOffers()}
        keyOf={({ surface, engine, backend }) => [surface, engine, backend].join()}
        columns={OFFER_COLUMNS}
        whenEmpty="Nothing."
      />
    </Section>
  );
}
