import { Alert, Button, Center, Code, Divider, Paper, PasswordInput, Stack, Text, Title } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Membership, ProviderOffer } from '../../src/protocol/provider-sign-in.js';
import { provider, useProviderRedirect } from '../data/provider.js';
import { Form } from '../parts/form.js';
import { Hint } from '../parts/hint.js';
import { Waiting } from '../parts/states.js';
import { useTitle } from '../parts/use-title.js';
import { capitalised } from '../parts/wording.js';
import { Brand } from './brand.js';

function Card({ title, children }: { title: string; children: ReactNode }): ReactNode {
  useTitle(title);
  return (
    <Center component="main" mih="100dvh" p="md" bg="var(--well)">
      <Paper withBorder p="xl" w={420} maw="100%">
        <Stack>
          <Brand />
          <Title>{title}</Title>
          {children}
        </Stack>
      </Paper>
    </Center>
  );
}

function WithProvider({ offer, refusal }: { offer: ProviderOffer; refusal: string | undefined }): ReactNode {
  const redirect = useProviderRedirect();
  const error = redirect.isIdle ? refusal : redirect.error?.message;
  return (
    <>
      {error && (
        <Alert color="red" style={{ overflowWrap: 'anywhere' }}>
          {error}
        </Alert>
      )}
      {offer.origin === location.origin ? (
        <Button size="sm" loading={redirect.isPending} onClick={() => redirect.mutate()}>
          Sign in with {offer.name}
        </Button>
      ) : (
        <>
          <Text size="sm">Signing in with {offer.name} works at the server's public address.</Text>
          <Button size="sm" component="a" href={offer.origin + location.pathname + location.search}>
            Go to {new URL(offer.origin).host}
          </Button>
        </>
      )}
      <Divider label="or" />
    </>
  );
}

interface SignInProps {
  wasIn: boolean;
  /** Why the token, or the link, was refused. */
  error: string | undefined;
  /** Why the provider's answer was. */
  refusal: string | undefined;
  signIn: (token: string) => void;
}

export function SignInPage({ wasIn, error, refusal, signIn }: SignInProps): ReactNode {
  const [token, setToken] = useState('');
  const { data: offer, isPending } = useQuery({ queryKey: ['provider'], queryFn: () => provider.offer() });
  if (isPending) return <Waiting />;
  return (
    <Card title="Sign in">
      {wasIn && (
        <Hint>
          {offer
            ? 'You are signed out. That also happens when your sign-in expires or is revoked.'
            : 'You are signed out. That also happens after a week, and when your token expires or is revoked.'}
        </Hint>
      )}
      {offer && <WithProvider offer={offer} refusal={refusal} />}
      <Text size="sm">
        Run <Code>rigyard console</Code> in a terminal. This page then goes on by itself.
      </Text>
      <Divider label="or" />
      <Form onSubmit={() => signIn(token)}>
        <Stack>
          <PasswordInput
            label="Your token"
            description="An admin makes one for you. This browser does not keep it."
            autoComplete="off"
            value={token}
            error={error}
            onChange={(event) => setToken(event.target.value)}
          />
          <Button type="submit" size="sm" variant={offer ? 'default' : undefined} disabled={token.trim() === ''}>
            Sign in
          </Button>
        </Stack>
      </Form>
    </Card>
  );
}

interface WorkspacePageProps {
  memberships: Membership[];
  choose: (workspace: string) => void;
}

export function WorkspacePage({ memberships, choose }: WorkspacePageProps): ReactNode {
  return (
    <Card title="Choose a workspace">
      <Hint>Your groups give you several. You can switch later, in the menu under your name.</Hint>
      <Stack gap="xs">
        {memberships.map(({ workspace, role }) => (
          <Button
            key={workspace}
            size="sm"
            variant="default"
            justify="space-between"
            rightSection={
              <Text span size="xs" c="dimmed">
                {capitalised(role)}
              </Text>
            }
            onClick={() => choose(workspace)}
          >
            {workspace}
          </Button>
        ))}
      </Stack>
    </Card>
  );
}
