import { Anchor, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { CheckpointInfo } from '../../src/client/index.js';
import { roughSize } from '../admin/memory-chart.js';
import { replayLink } from '../data/links.js';
import { type Columns, Grid, Section } from '../parts/page.js';
import { SurfaceIcon } from '../parts/rig-marks.js';
import { dayAndTime } from '../parts/wording.js';
import { CheckpointMenu, lifeOf, OpenFromHere, useCheckpoints } from './checkpoint-actions.js';

const COLUMNS: Columns<CheckpointInfo> = {
  Checkpoint: ({ name, surface, rig, made_at }) => (
    <Group gap="xs" wrap="nowrap">
      <SurfaceIcon surface={surface} />
      <Anchor component={Link} href={replayLink({ rig }, made_at)} inherit style={{ overflowWrap: 'anywhere' }}>
        {name}
      </Anchor>
    </Group>
  ),
  Made: ({ made_at }) => dayAndTime(made_at),
  Size: ({ bytes }) => roughSize(bytes),
  'Kept by': ({ kept_by }) => kept_by?.name,
  Life: lifeOf,
  Actions: (checkpoint) => (
    <Group gap="xs" justify="end" wrap="nowrap">
      <OpenFromHere checkpoint={checkpoint} />
      <CheckpointMenu checkpoint={checkpoint} />
    </Group>
  ),
};

export function KeptCheckpoints(): ReactNode {
  const kept = useCheckpoints().data?.filter(({ expires_at }) => expires_at) ?? [];
  return (
    kept.length > 0 && (
      <Section title="Kept checkpoints" text="Each opens as a live machine, as it was then.">
        <Grid label="Table of kept checkpoints" rows={kept} keyOf={({ id }) => id} columns={COLUMNS} whenEmpty="" />
      </Section>
    )
  );
}
