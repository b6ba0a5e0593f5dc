import { Group, Paper, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { CheckpointInfo, RigInfo } from '../../src/client/index.js';
import { describeCopiedPrograms } from '../../src/protocol/checkpoints.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { roughSize } from '../admin/memory-chart.js';
import { rigLink } from '../data/links.js';
import { whyLocked } from '../data/rights.js';
import { useLiveRigs } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { AddLine } from '../parts/add-line.js';
import { ConfirmButton } from '../parts/buttons.js';
import { Hint } from '../parts/hint.js';
import { Loaded } from '../parts/states.js';
import { toast } from '../parts/toasts.js';
import { counted, nameOf, timeOfDay } from '../parts/wording.js';
import { CheckpointMenu, lifeOf, OpenFromHere, useCheckpoints } from './checkpoint-actions.js';
import { FamilyTree } from './family-tree.js';
import { RewindButton } from './rewind-button.js';

function PromoteButton({ rig, parent }: { rig: RigInfo; parent: RigInfo }): ReactNode {
  const { yard } = useSession();
  const [, go] = useLocation();
  const promote = async (): Promise<void> => {
    const { id, before } = await yard.rig(rig.id).promote({ close_others: true });
    toast(`The fork has taken its parent's place.${before ? ` To undo this, rewind to "${before.name}".` : ''}`);
    go(rigLink(id));
  };
  return (
    <ConfirmButton
      title={`Put this fork in the place of ${nameOf(parent)}?`}
      text="The parent gets this fork's files and programs, and keeps its own slot, ports and names. This fork closes, and so do the parent's other throwaway forks, whose work is saved first."
      verb="Promote"
      run={promote}
    >
      Take the parent's place
    </ConfirmButton>
  );
}

function Card({ checkpoint, mayRewind }: { checkpoint: CheckpointInfo; mayRewind: boolean }): ReactNode {
  const { name, made_by, made_at, bytes } = checkpoint;
  return (
    <Paper withBorder p="sm" role="group" aria-label={`Checkpoint ${name}`}>
      <Group gap="xs" wrap="nowrap" align="start">
        <div style={{ flex: 1, minWidth: 0, overflowWrap: 'anywhere' }}>
          <Text fw={600} size="sm">
            {name}
          </Text>
          <Text c="dimmed" fz={11.5}>
            {[describeAuthor(made_by), timeOfDay(made_at), roughSize(bytes), lifeOf(checkpoint)].join(' · ')}
          </Text>
        </div>
        <CheckpointMenu checkpoint={checkpoint} />
      </Group>
      <Group gap="xs" mt={6}>
        <OpenFromHere checkpoint={checkpoint} />
        {mayRewind && <RewindButton checkpoint={checkpoint}>Rewind</RewindButton>}
      </Group>
    </Paper>
  );
}

export function ForksPanel({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const handle = session.yard.rig(rig.id);
  const mayChange = !whyLocked(session, rig);
  const parent = useLiveRigs().data?.find(({ id }) => id === rig.parent?.rig && !rig.parent.starting_point);
  const fork = async (count: string): Promise<void> => {
    const forks = await handle.fork({ count: count || 1 });
    toast(`Made ${counted(forks.length, 'fork')}.`);
    // All of them come from one snapshot.
    const first = await forks[0]?.info();
    for (const warning of describeCopiedPrograms(first ? [first] : [])) toast(warning, 'yellow');
  };
  return (
    <Stack className="scrolls" p="sm" gap="sm">
      <Title order={2} fz="sm">
        Family
      </Title>
      <div className="scrolls" style={{ maxHeight: '40vh', flex: 'none' }}>
        <FamilyTree id={rig.id} />
      </div>
      {describeCopiedPrograms([rig]).map((warning) => (
        <Text key={warning} c="dimmed" size="sm" style={{ overflowWrap: 'anywhere' }}>
          {warning}
        </Text>
      ))}
      {mayChange && parent && <PromoteButton rig={rig} parent={parent} />}
      {mayChange && <AddLine label="How many forks" placeholder="How many: 1" verb="Fork" optional submit={fork} />}
      <Title order={2} fz="sm" mt="xs">
        Checkpoints
      </Title>
      <Loaded query={useCheckpoints()}>
        {(all) =>
          all
            .filter((each) => each.rig === rig.id)
            .map((each) => <Card key={each.id} checkpoint={each} mayRewind={mayChange} />)
        }
      </Loaded>
      {rig.checkpoints.length === 0 && (
        <Hint>None yet. A checkpoint saves the machine's memory and disk, to come back to.</Hint>
      )}
      {mayChange && (
        <AddLine
          key={rig.checkpoints.length}
          label="Name of a new checkpoint"
          placeholder="A name, if you like"
          verb="Checkpoint"
          optional
          submit={(name) => handle.checkpoint(name || undefined)}
        />
      )}
    </Stack>
  );
}
