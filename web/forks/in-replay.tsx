import { Button, Group, Popover } from '@mantine/core';
import { GitFork } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Line } from '../data/activity.js';
import { Hint } from '../parts/hint.js';
import { CheckpointMenu, OpenFromHere, useCheckpoints } from './checkpoint-actions.js';
import { FamilyTree, useFamily } from './family-tree.js';

function BelowCheckpoint({ id }: { id: string }): ReactNode {
  const { data: all } = useCheckpoints();
  const checkpoint = all?.find((each) => each.id === id);
  return (
    <Group gap="xs" px={12} pb={8} pl={37} mih={38}>
      {checkpoint && <OpenFromHere checkpoint={checkpoint} />}
      {checkpoint && <CheckpointMenu checkpoint={checkpoint} />}
      {all && !checkpoint && <Hint small>It is gone. Only one that is kept outlasts its rig.</Hint>}
    </Group>
  );
}

export const offerCheckpoint = ({ event }: Line): ReactNode =>
  event.type === 'CheckpointMade' && <BelowCheckpoint id={event.data.checkpoint_id} />;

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
