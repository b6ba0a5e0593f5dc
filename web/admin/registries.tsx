import { PasswordInput, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ImageList, Images } from '../../src/client/index.js';
import { type Columns, Grid, Section } from '../parts/page.js';
import { type Fields, FormButton, RemoveButton } from './forms.js';

export function Registries({ api, logins }: { api: Images; logins: ImageList['logins'] }): ReactNode {
  const logIn = (field: Fields): Promise<unknown> =>
    api.login(field('registry') ?? '', { username: field('username') ?? '', password: field('password') ?? '' });
  const columns: Columns<ImageList['logins'][number]> = {
    Registry: ({ registry }) => <span className="code">{registry}</span>,
    User: ({ username }) => username,
    Actions: ({ registry }) => (
      <RemoveButton
        verb="Log out of"
        what={registry}
        text="What was pulled stays."
        remove={() => api.logout(registry)}
      />
    ),
  };
  const form = (
    <FormButton title="Log in to a registry" submit={logIn}>
      <TextInput name="registry" label="Registry" placeholder="ghcr.io" pattern=".*\S.*" required data-autofocus />
      <TextInput name="username" label="User name" autoComplete="off" required />
      <PasswordInput name="password" label="Password or token" autoComplete="off" required />
    </FormButton>
  );
  return (
    <Section title="Private registries" text="The server pulls with these logins. No rig sees them." aside={form}>
      <Grid
        label="Table of registries"
        rows={logins}
        keyOf={({ registry }) => registry}
        columns={columns}
        minWidth={300}
        whenEmpty="This workspace pulls public images only."
      />
    </Section>
  );
}
