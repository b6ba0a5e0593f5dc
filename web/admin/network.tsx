import { Box, PasswordInput, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { SecretInfo } from '../../src/client/index.js';
import { splitRules } from '../../src/protocol/egress.js';
import { useSession } from '../data/session.js';
import { type Columns, LoadedGrid, Section } from '../parts/page.js';
import { RuleList, untilNextExpiry } from '../parts/rule-list.js';
import { Loaded } from '../parts/states.js';
import { type Fields, FormButton, RemoveButton } from './forms.js';

export function Rules({ workspace }: { workspace: string }): ReactNode {
  const { yard } = useSession();
  const rules = useQuery({
    queryKey: ['admin', 'rules', workspace],
    queryFn: () => yard.egress({ workspace }),
    refetchInterval: untilNextExpiry,
  });
  return (
    <Section title="Egress rules" text="Every rig of the workspace reaches these hosts. A change applies at once.">
      <Box maw={480}>
        <Loaded query={rules}>
          {({ allow, expiring }) => (
            <RuleList rules={allow} expiring={expiring} change={(change) => yard.changeEgress(change, { workspace })} />
          )}
        </Loaded>
      </Box>
    </Section>
  );
}

export function Secrets({ workspace }: { workspace: string }): ReactNode {
  const { yard } = useSession();
  const secrets = useQuery({ queryKey: ['admin', 'secrets', workspace], queryFn: () => yard.secrets({ workspace }) });
  const set = (field: Fields): Promise<SecretInfo> =>
    yard.setSecret(
      field('name') ?? '',
      { value: field('value') ?? '', hosts: splitRules(field('hosts') ?? '') },
      { workspace },
    );
  const columns: Columns<SecretInfo> = {
    Variable: ({ name }) => <span className="code">{name}</span>,
    'Sent only to': ({ hosts }) => <span className="code">{hosts.join(', ')}</span>,
    Actions: ({ name }) => (
      <RemoveButton
        verb="Remove"
        what={name}
        text="Its value is gone for good, and rigs can no longer use it."
        remove={() => yard.removeSecret(name, { workspace })}
      />
    ),
  };
  const form = (
    <FormButton title="Set a secret" submit={set}>
      <TextInput name="name" label="Variable" placeholder="API_KEY" pattern=".*\S.*" required data-autofocus />
      <PasswordInput name="value" label="Value" description="It is never shown again." autoComplete="off" required />
      <TextInput name="hosts" label="Hosts" placeholder="api.example.com" required />
    </FormButton>
  );
  return (
    <Section
      title="Secrets"
      text="A rig holds a placeholder. The gate puts the value in, for these hosts only."
      aside={form}
    >
      <LoadedGrid
        label="Table of secrets"
        query={secrets}
        keyOf={({ name }) => name}
        columns={columns}
        minWidth={300}
        whenEmpty="This workspace has no secrets."
      />
    </Section>
  );
}
