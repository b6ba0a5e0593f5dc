import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import icon from '../icon.svg';

export function Brand(): ReactNode {
  return (
    <Group gap={8} wrap="nowrap">
      <img src={icon} alt="" width={24} height={24} />
      <Text fw={650} c="bright">
        Rigyard
      </Text>
    </Group>
  );
}
