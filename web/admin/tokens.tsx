import { Alert, Group, NativeSelect, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { TokenInfo, TokenRequest } from '../../src/client/index.js';
import { splitRules } from '../../src/protocol/egress.js';
import { useSession } from '../data/session.js';
import { useTokens } from '../data/tokens.js';
import { CopyIcon } from '../parts/buttons.js';
import { type Columns, Grid, Section } from '../parts/page.js';
import { Loaded } from '../parts/states.js';
import { capitalised, dayAndTime, fromNow, wordsIn } from '../parts/wording.js';
import { type Fields, FormButton, RemoveButton } from './forms.js';

export function Tokens({ workspace }: { workspace: string }): ReactNode {
  const { yard, me } = useSession();
  const tokens = useTokens();
  const [made, setMade] = useState<{ name: string; token: string }>();
  const make = async (field: Fields): Promise<void> => {
    setMade(
      await yard.createToken({
        name: field('name') ?? '',
        kind: field('kind') as TokenRequest['kind'],
        role: field('role') as TokenRequest['role'],
        workspace,
        conversation: field('conversation'),
        person: field('person'),
        expires_in: field('expires_in')?.replace(/^never$/i, '') || undefined,
        allow: splitRules(field('allow') ?? ''),
        phones: wordsIn(field('phones') ?? ''),
      }),
    );
  };
  const columns: Columns<TokenInfo> = {
    Name: ({ id, name }) => (id === me.id ? `${name} (you)` : name),
    Kind: ({ person, identity }) => (identity ? 'Sign-in' : person ? `Agent of ${person}` : 'Person'),
    Role: ({ role }) => capitalised(role),
    Conversation: ({ conversation }) => conversation,
    Made: ({ issued_at }) => dayAndTime(issued_at),
    Expires: ({ expires_at }) => (expires_at ? fromNow(expires_at) : 'Never'),
    Actions: ({ id, name, identity }) => (
      <RemoveButton
        verb="Revoke"
        what={`the ${identity ? 'sign-in' : 'token'} of ${name}`}
        text="It stops working at once, with every sign-in and connection that it has."
        remove={() => yard.revokeToken(id)}
      />
    ),
  };
  const form = (
    <FormButton title="New token" submit={make}>
      <TextInput
        name="name"
        label="Name"
        description="The audit log knows its holder by this."
        required
        data-autofocus
      />
      <Group grow>
        <NativeSelect name="kind" label="Kind" data={['person', 'agent']} />
        <NativeSelect name="role" label="Role" data={['member', 'viewer', 'admin']} />
      </Group>
      <TextInput name="person" label="For an agent: who answers for it" placeholder={me.name} />
      <TextInput name="conversation" label="Only this conversation" placeholder="Any" />
      <TextInput name="allow" label="Hosts that its rigs may reach" placeholder="npm, example.com" />
      <TextInput name="phones" label="For an agent: phones that it may open with no ask" placeholder="android, ios" />
      <TextInput name="expires_in" label="Expires in" placeholder="Never, or such as 30d" />
    </FormButton>
  );
  return (
    <Section title="Tokens" text="One for each person and agent." aside={form}>
      {made && (
        <Alert
          title={`The token of ${made.name} is shown this once`}
          withCloseButton
          closeButtonLabel="Hide the token"
          onClose={() => setMade(undefined)}
        >
          <Group gap="xs" wrap="nowrap">
            <span className="code">{made.token}</span>
            <CopyIcon text={made.token} what="the token" />
          </Group>
        </Alert>
      )}
      <Loaded query={tokens}>
        {(all) => (
          <Grid
            label="Table of tokens"
            rows={all.filter((token) => token.workspace === workspace)}
            keyOf={({ id }) => id}
            columns={columns}
            whenEmpty="This workspace has no tokens."
          />
        )}
      </Loaded>
    </Section>
  );
}
