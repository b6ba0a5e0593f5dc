import { Autocomplete, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Quota, RigInfo } from '../../src/client/index.js';
import { EVERYONE } from '../../src/protocol/admin.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { useLiveRigs } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { useNames } from '../data/tokens.js';
import { type Columns, LoadedGrid, Section } from '../parts/page.js';
import { counted } from '../parts/wording.js';
import { type Fields, FormButton, RemoveButton } from './forms.js';
import { roughSize } from './memory-chart.js';

const holderOf = ({ name }: Quota): string => (name === EVERYONE ? 'each person' : name);

export function Quotas({ workspace }: { workspace: string }): ReactNode {
  const { yard } = useSession();
  const quotas = useQuery({ queryKey: ['admin', 'quotas', workspace], queryFn: () => yard.quotas({ workspace }) });
  const { data: live = [] } = useLiveRigs();
  const names = Object.values(useNames()).flat();
  const isKnown = ({ name }: Quota): boolean =>
    [EVERYONE, ...names].some((each) => each.toLowerCase() === name.toLowerCase());
  const heldBy = (name: string): RigInfo[] =>
    live.filter(
      ({ opened_by: by, ...rig }) =>
        rig.workspace === workspace &&
        [by.name, by.person, describeAuthor(by)].some((each) => each?.toLowerCase() === name.toLowerCase()),
    );
  const set = (field: Fields): Promise<Quota[]> =>
    yard.setQuota(field('name') ?? EVERYONE, { rigs: field('rigs'), memory: field('memory') }, { workspace });
  const columns: Columns<Quota> = {
    For: (quota) => `${holderOf(quota)}${isKnown(quota) ? '' : ' (no one has this name)'}`,
    'Live rigs': ({ rigs }) => rigs ?? 'Any',
    Memory: ({ memory_bytes }) => (memory_bytes === null ? 'Any' : roughSize(memory_bytes)),
    Now: ({ name }) =>
      name === EVERYONE
        ? null
        : `${counted(heldBy(name).length, 'rig')}, ${roughSize(heldBy(name).reduce((sum, rig) => sum + rig.memory_bytes, 0))}`,
    Actions: (quota) => (
      <RemoveButton
        verb="Remove"
        what={`the quota of ${holderOf(quota)}`}
        text="It no longer limits what they open."
        remove={() => yard.removeQuota(quota.name, { workspace })}
      />
    ),
  };
  const form = (
    <FormButton title="Set a quota" submit={set}>
      <Autocomplete
        data={[...new Set(names)]}
        openOnFocus={false}
        name="name"
        label="Person or agent"
        placeholder="Each person who has none of their own"
        data-autofocus
      />
      <TextInput name="rigs" label="Live rigs" placeholder="Any number" inputMode="numeric" />
      <TextInput name="memory" label="Memory" placeholder="Any, or such as 8GB" />
    </FormButton>
  );
  return (
    <Section
      title="Quotas"
      text="Checked when a rig is opened. A person's quota counts their agents' rigs too."
      aside={form}
    >
      <LoadedGrid
        label="Table of quotas"
        query={quotas}
        keyOf={({ name }) => name}
        columns={columns}
        minWidth={420}
        whenEmpty="There are no quotas, so only the memory budget limits anyone."
      />
    </Section>
  );
}
