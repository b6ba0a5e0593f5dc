import { Button, Popover } from '@mantine/core';
import { GitFork } from 'lucide-react';
import type { ReactNode } from 'react';
import { FamilyTree, useFamily } from './family-tree.js';

export function FamilyButton({ id }: { id: string }): ReactNode {
  const { data: family = [] } = useFamily(id);
  return (
    family.some(({ parent }) => parent) && (
      <Popover position="bottom-end" width={320} shadow="md" trapFocus returnFocus>
        <Popover.Target>
          <Button variant="default" leftSection={<GitFork />}>
            Family
          </Button>
        </Popover.Target>
        <Popover.Dropdown mah="70dvh" style={{ overflow: 'auto' }}>
          <FamilyTree id={id} />
        </Popover.Dropdown>
      </Popover>
    )
  );
}
