import { Badge, Group, Text } from '@mantine/core';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Offer, ServerInfo } from '../../src/client/index.js';
import { useOffers } from '../conversation/tab-strip.js';
import { useSession } from '../data/session.js';
import { Grid, Section } from '../parts/page.js';
import { Loaded } from '../parts/states.js';
import { capitalised, counted, fromNow } from '../parts/wording.js';

const POLL_MS = 30_000;

function useServer(): UseQueryResult<ServerInfo> {
  const { yard } = useSession();
  return useQuery({
    queryKey: ['server'],
    queryFn: () => yard.server(),
    refetchInterval: POLL_MS,
    meta: { onRequest: true },
  });
}

export function Warnings(): ReactNode {
  return (
    <Section title="Warnings">
      <Loaded query={useServer()}>
        {({ warnings }) =>
          warnings.length === 0 ? (
            <Text c="dimmed" size="sm">
              There are none.
            </Text>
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

const OFFER_COLUMNS: Record<string, (offer: Offer) => ReactNode> = {
  Kind: ({ surface, engine }) => capitalised(engine ?? surface),
  Backend: (offer) => `${offer.backend}${offer.default ? ' (default)' : ''}`,
  Status: ({ available }) => (
    <Badge color={available ? 'teal' : 'red'} miw="max-content">
      {available ? 'Can boot' : 'Cannot boot'}
    </Badge>
  ),
  Detail: ({ detail, fix }) => [detail, fix].join(' '),
};

export function Machines(): ReactNode {
  const server = useServer();
  return (
    <Section title="What this server can boot" text={server.data && `Rigyard ${server.data.version}`}>
      <Loaded query={useOffers()}>
        {(offers) => (
          <Grid
            label="Table of kinds"
            rows={offers}
            keyOf={({ surface, engine, backend }) => [surface, engine, backend].join()}
            columns={OFFER_COLUMNS}
            whenEmpty="Nothing."
          />
        )}
      </Loaded>
    </Section>
  );
}
