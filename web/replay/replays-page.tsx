import { Anchor, Badge, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { OpenedRig } from '../../src/client/index.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { replayLink } from '../data/links.js';
import { useSession } from '../data/session.js';
import { KeptCheckpoints } from '../forks/kept-checkpoints.js';
import { type Columns, Grid, Page } from '../parts/page.js';
import { Paged } from '../parts/paged.js';
import { SurfaceIcon } from '../parts/rig-marks.js';
import { clockTime, dayAndTime, nameOf } from '../parts/wording.js';

const PAGE_RIGS = 50;

const COLUMNS: Columns<OpenedRig> = {
  Rig: (rig) => (
    <Group gap="xs" wrap="nowrap">
      <SurfaceIcon surface={rig.surface} />
      <Anchor component={Link} href={replayLink({ rig: rig.id })} inherit>
        {nameOf(rig)} <span className="code">{rig.id}</span>
      </Anchor>
    </Group>
  ),
  Conversation: ({ workspace, conversation }) =>
    conversation && (
      <Anchor component={Link} href={replayLink({ workspace, conversation })} inherit>
        {conversation}
      </Anchor>
    ),
  'Opened by': ({ opened_by }) => describeAuthor(opened_by),
  Opened: ({ opened_at }) => dayAndTime(opened_at),
  Lasted: ({ opened_at, ended_at }) =>
    ended_at ? clockTime(Date.parse(ended_at) - Date.parse(opened_at)) : <Badge>Live</Badge>,
  Recording: ({ can_replay }) => (can_replay ? 'Open to you' : 'Private'),
};

export function ReplaysPage(): ReactNode {
  const { yard } = useSession();
  const read = (after: string | undefined) =>
    yard.replays({ after, limit: PAGE_RIGS }).then(({ rigs, next }) => ({ items: rigs, next }));
  return (
    <Page title="Replays" text="Every rig that was opened, whether or not anyone watched.">
      <KeptCheckpoints />
      <Paged queryKey={['opened', 'paged']} read={read}>
        {(rigs) => (
          <Grid
            label="Rigs"
            rows={rigs}
            keyOf={({ id }) => id}
            columns={COLUMNS}
            whenEmpty="No rig has been opened yet. Each gets a replay."
          />
        )}
      </Paged>
    </Page>
  );
}
