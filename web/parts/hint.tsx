import { Text } from '@mantine/core';
import type { ReactNode } from 'react';

/** Secondary text, in grey. */
export function Hint({ small, children }: { small?: boolean; children: ReactNode }): ReactNode {
  return (
    <Text c="dimmed" size={small ? 'xs' : 'sm'}>
      {children}
    </Text>
  );
}
