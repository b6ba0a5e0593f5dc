import { Autocomplete, Stack, Tabs } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import { useSession } from '../data/session.js';
import { useTokens } from '../data/tokens.js';
import { KeptCheckpoints } from '../forks/kept-checkpoints.js';
import { AdminsOnly } from '../parts/admins-only.js';
import { Page } from '../parts/page.js';
import { capitalised } from '../parts/wording.js';
import { Hosts } from './hosts.js';
import { Images } from './images.js';
import { Machines, Warnings } from './machines.js';
import { Overview } from './overview.js';
import { Plugins } from './plugins.js';
import { Quotas } from './quotas.js';
import { Rules, Secrets } from './network.js';
import { Tokens } from './tokens.js';

function Sections({ section = 'overview' }: { section?: string }): ReactNode {
  const { me } = useSession();
  const [, go] = useLocation();
  const [typed, setTyped] = useState(me.workspace);
  const workspace = typed.trim() || me.workspace;
  const { data: tokens = [] } = useTokens();
  const sections: Record<string, ReactNode> = {
    overview: (
      <>
        <Warnings />
        <Overview />
        <KeptCheckpoints />
      </>
    ),
    machines: (
      <>
        <Machines />
        <Hosts />
      </>
    ),
    images: <Images workspace={workspace} />,
    tokens: <Tokens workspace={workspace} />,
    network: (
      <>
        <Rules workspace={workspace} />
        <Secrets workspace={workspace} />
      </>
    ),
    quotas: <Quotas workspace={workspace} />,
    plugins: <Plugins />,
  };
  const shown = Object.hasOwn(sections, section) ? section : 'overview';
  const picker = me.role === 'owner' && !['overview', 'machines', 'plugins'].includes(shown) && (
    <Autocomplete
      size="xs"
      aria-label="Workspace"
      leftSection="Workspace"
      leftSectionWidth={84}
      leftSectionProps={{ style: { fontSize: 12 } }}
      data={[...new Set(tokens.map((token) => token.workspace))]}
      filter={({ options }) => options}
      value={typed}
      onChange={setTyped}
    />
  );
  return (
    <Page title="Admin" aside={picker}>
      <Tabs value={shown} keepMounted={false} onChange={(name) => go(`/admin/${name}`)}>
        <Tabs.List mb="lg">
          {Object.keys(sections).map((name) => (
            <Tabs.Tab key={name} value={name} px={{ base: 7, sm: 'md' }}>
              {capitalised(name)}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(sections).map(([name, content]) => (
          <Tabs.Panel key={name} value={name}>
            <Stack>{content}</Stack>
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}

export function AdminPage({ section }: { section?: string }): ReactNode {
  return (
    <AdminsOnly title="Admin">
      <Sections section={section} />
    </AdminsOnly>
  );
}
