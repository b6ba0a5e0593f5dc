import { Anchor, Button } from '@mantine/core';
import { LifeBuoy } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RescueInfo } from '../../src/client/index.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { describeSavedWork, isLastWork } from '../../src/protocol/rescues.js';
import { rescueLink } from '../data/links.js';
import { useRescues } from '../data/rescues.js';
import { Grid, Section } from '../parts/page.js';
import { fromNow } from '../parts/wording.js';

export const OCCASIONS: Record<RescueInfo['reason'], string> = {
  closed: 'As its rig closed',
  crashed: 'Before its rig failed',
  rewound: 'Before a rewind',
  overwritten: 'Before a sync overwrote it',
  damaged: 'Before its repository was damaged',
  unsaved: 'As its rig hibernated without its memory',
};

/** The rescues that wait to be carried back, newest first. */
export function SavedWork(): ReactNode {
  const waiting = (useRescues().data ?? []).filter(({ carried }) => !carried).toReversed();
  if (waiting.length === 0) return null;
  return (
    <Section title="Saved work" text="This work was saved from rigs, and has not been carried back.">
      <Grid
        label="Saved work"
        rows={waiting}
        keyOf={({ id }) => id}
        whenEmpty=""
        columns={{
          Work: (each) => (
            <Anchor component={Link} href={rescueLink(each.id)} size="sm">
              {describeSavedWork(each)}
            </Anchor>
          ),
          Folder: ({ worktree, local_worktree }) => (
            <span className="code">{worktree ?? local_worktree ?? 'none'}</span>
          ),
          By: ({ opened_by }) => describeAuthor(opened_by),
          Saved: ({ reason, saved_at }) => `${OCCASIONS[reason]}, ${fromNow(saved_at)}`,
        }}
      />
    </Section>
  );
}

/** Leads to the latest work that one of these rigs ended with, if that is saved and open to this person. */
export function SavedWorkButton({ rigs }: { rigs: string[] }): ReactNode {
  const rescue = useRescues().data?.findLast((each) => rigs.includes(each.rig) && isLastWork(each));
  if (!rescue) return null;
  return (
    <Button component={Link} href={rescueLink(rescue.id)} variant="default" leftSection={<LifeBuoy />}>
      Saved work
    </Button>
  );
}
