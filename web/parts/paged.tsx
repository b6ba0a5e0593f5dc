import { Button, Center } from '@mantine/core';
import { keepPreviousData, useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Failed, Waiting } from './states.js';

interface Props<Item> {
  queryKey: unknown[];
  read: (after: string | undefined) => Promise<{ items: Item[]; next: string | null }>;
  children: (items: Item[]) => ReactNode;
}

/** A list that the server gives a page at a time, newest first. */
export function Paged<Item>({ queryKey, read, children }: Props<Item>): ReactNode {
  const { data, error, refetch, hasNextPage, fetchNextPage, isFetchingNextPage } = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ next }) => next,
    placeholderData: keepPreviousData,
  });
  if (!data) return error ? <Failed error={error} retry={() => refetch()} /> : <Waiting />;
  return (
    <>
      {children(data.pages.flatMap(({ items }) => items))}
      {hasNextPage && (
        <Center>
          <Button variant="default" loading={isFetchingNextPage} onClick={() => void fetchNextPage()}>
            Show older
          </Button>
        </Center>
      )}
    </>
  );
}
