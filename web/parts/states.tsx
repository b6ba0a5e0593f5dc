import { Button, Center, EmptyState, Loader } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import { CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { messageOf } from '../../src/protocol/errors.js';

interface EmptyProps {
  icon: ReactNode;
  title: string;
  text?: ReactNode;
  color?: string;
  children?: ReactNode;
}

export function Empty({ icon, title, text, color, children }: EmptyProps): ReactNode {
  return (
    <Center flex={1} p="xl" style={{ overflow: 'auto', alignItems: 'safe center' }}>
      <EmptyState
        size="sm"
        variant="light"
        color={color ?? 'gray'}
        w="100%"
        maw={520}
        icon={icon}
        title={title}
        description={text}
      >
        {children && (
          <EmptyState.Actions w="100%" style={{ justifyContent: 'center' }}>
            {children}
          </EmptyState.Actions>
        )}
      </EmptyState>
    </Center>
  );
}

export function Waiting(): ReactNode {
  return (
    <Center flex={1} p="xl" role="status" aria-label="Loading">
      <Loader size="sm" color="gray" />
    </Center>
  );
}

export function Failed({ error, retry }: { error: unknown; retry: () => unknown }): ReactNode {
  return (
    <Empty icon={<CircleAlert />} color="red" title="This cannot be shown" text={messageOf(error)}>
      <Button variant="default" onClick={retry}>
        Retry
      </Button>
    </Empty>
  );
}

/** What was read last stays on the page while a later read fails. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failed error={query.error} retry={() => query.refetch()} /> : <Waiting />;
}
