import { Button, Group, Text } from '@mantine/core';
import { GitFork, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { CheckpointInfo } from '../../src/client/index.js';
import type { Line } from '../data/activity.js';
import { rigLink } from '../data/links.js';
import { whyLocked } from '../data/rights.js';
import { useRig } from '../data/rigs.js';
import { useRead, useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Hint } from '../parts/hint.js';
import { CheckpointMenu, OpenFromHere, useCheckpoints } from './checkpoint-actions.js';
import { RewindButton } from './rewind-button.js';

const QUIET = { variant: 'subtle', size: 'compact-xs' } as const;

function StepButtons({ step }: { step: CheckpointInfo }): ReactNode {
  const session = useSession();
  const { data: rig } = useRig(step.rig);
  const [, go] = useLocation();
  const fork = useChange(async () => go(rigLink((await session.yard.checkpoint(step.id).open()).id)));
  if (!rig || whyLocked(session, rig)) return null;
  return (
    <>
      <RewindButton
        checkpoint={step}
        {...QUIET}
        leftSection={<Undo2 size={13} />}
        aria-label={`Rewind to here: ${step.name}`}
      >
        Rewind to here
      </RewindButton>
      <Button
        {...QUIET}
        leftSection={<GitFork size={13} />}
        aria-label={`Fork from here: ${step.name}`}
        loading={fork.isPending}
        // The second click of a double one comes before the button is drawn as busy.
        onClick={({ detail }) => detail > 1 || fork.mutate()}
      >
        Fork from here
      </Button>
    </>
  );
}

function BelowStep({ rig, id }: { rig: string; id: string }): ReactNode {
  const { data: steps } = useRead(['checkpoints', 'steps', rig], (yard) => yard.rig(rig).steps());
  const step = steps?.find((each) => each.id === id);
  return (
    step && (
      <Group gap={2} px={12} pb={6} pl={37}>
        <Text c="dimmed" fz={11.5} mr={4}>
          {step.name}
        </Text>
        <StepButtons step={step} />
      </Group>
    )
  );
}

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

export const offerStep = ({ rig, step }: Line): ReactNode => step && <BelowStep rig={rig} id={step} />;

export const offerCheckpoint = (line: Line): ReactNode =>
  line.event.type === 'CheckpointMade' ? <BelowCheckpoint id={line.event.data.checkpoint_id} /> : offerStep(line);
