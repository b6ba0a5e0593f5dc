import { Button, Code } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ImageList, Images } from '../../src/client/index.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { type Columns, Grid, Section } from '../parts/page.js';
import { toast } from '../parts/toasts.js';
import { dayAndTime } from '../parts/wording.js';
import { RemoveButton } from './forms.js';
import { roughSize } from './memory-chart.js';

export function BuiltImages({ api, built }: { api: Images; built: ImageList['built'] }): ReactNode {
  const isOwner = useSession().me.role === 'owner';
  const prune = useChange(async () => {
    const { removed, freed_bytes } = await api.prune();
    toast(removed.length > 0 ? `Freed ${roughSize(freed_bytes)}.` : 'There was nothing to remove.');
  });
  const columns: Columns<ImageList['built'][number]> = {
    Image: ({ name }) => name,
    Id: ({ id }) => <span className="code">{id}</span>,
    Processor: ({ arch }) => arch,
    Built: ({ built_at }) => dayAndTime(built_at),
    Actions: ({ id }) =>
      isOwner && (
        <RemoveButton
          verb="Remove"
          what={id}
          text="The next rig that needs it builds it again."
          remove={() => api.remove(id)}
        />
      ),
  };
  return (
    <Section
      title="Rigyard's own images"
      text={
        <>
          <Code>rigyard setup --update</Code> builds them again with today's packages.
        </>
      }
      aside={
        isOwner && (
          <Button variant="default" loading={prune.isPending} onClick={() => prune.mutate()}>
            Prune unused files
          </Button>
        )
      }
    >
      <Grid
        label="Table of built images"
        rows={built}
        keyOf={({ id }) => id}
        columns={columns}
        whenEmpty="None is built yet. The first rig of each kind builds its own."
      />
    </Section>
  );
}
