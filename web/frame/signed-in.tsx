import { Button, Center, Code, Divider, Paper, PasswordInput, Stack, Text, Title } from '@mantine/core';
import { useLocalStorage } from '@mantine/hooks';
import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useMemo, useState } from 'react';
import { Rigyard } from '../../src/client/index.js';
import { hasCode, queries } from '../data/query-client.js';
import { type Session, SessionContext } from '../data/session.js';
import { Failed, Waiting } from '../parts/states.js';
import { useTitle } from '../parts/use-title.js';
import { Brand } from './brand.js';

const yardOf = (token: string): Rigyard => new Rigyard({ url: location.origin, token });

/** Takes a link's code out of the address, so that it reaches neither the history nor a bookmark. */
function takeCode(): string | null {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code) history.replaceState(null, '', location.pathname + location.search);
  return code;
}

function SignInPage({
  wasIn,
  error,
  signIn,
}: {
  wasIn: boolean;
  error: string | undefined;
  signIn: (token: string) => void;
}): ReactNode {
  const [token, setToken] = useState('');
  useTitle('Sign in');
  return (
    <Center component="main" mih="100dvh" p="md" bg="var(--well)">
      <Paper withBorder p="xl" w={420}>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            signIn(token);
          }}
        >
          <Stack>
            <Brand />
            <Title>Sign in</Title>
            {wasIn && (
              <Text size="sm" c="dimmed">
                You are signed out. That also happens after a week, and when your token expires or is revoked.
              </Text>
            )}
            <Text size="sm">
              Run <Code>rigyard console</Code> in a terminal. This page then goes on by itself.
            </Text>
            <Divider label="or" />
            <PasswordInput
              label="Your token"
              description="An admin makes one for you. This browser does not keep it."
              autoComplete="off"
              value={token}
              error={error}
              onChange={(event) => setToken(event.target.value)}
            />
            <Button type="submit" size="sm" disabled={token.trim() === ''}>
              Sign in
            </Button>
          </Stack>
        </form>
      </Paper>
    </Center>
  );
}

function WithSession({
  token,
  forget,
  children,
}: {
  token: string;
  forget: () => void;
  children: ReactNode;
}): ReactNode {
  const yard = useMemo(() => yardOf(token), [token]);
  const { data: me, error, refetch } = useQuery({ queryKey: ['me', token], queryFn: () => yard.me() });
  const session = useMemo((): Session | undefined => {
    if (!me) return undefined;
    // A sign-in that has ended already needs no ending.
    const signOut = (): void => void yard.signOut().then(forget, forget);
    return { yard, me, isAdmin: me.role === 'owner' || me.role === 'admin', mayChange: me.role !== 'viewer', signOut };
  }, [yard, me, forget]);
  useEffect(() => {
    if (hasCode(error, 'unauthenticated')) forget();
  }, [error, forget]);
  // The next person at this browser must not see what this one read.
  useEffect(() => () => queries.removeQueries(), []);
  if (session) return <SessionContext value={session}>{children}</SessionContext>;
  return error ? <Failed error={error} retry={() => refetch()} /> : <Waiting />;
}

/** No cookie: those ignore ports, and guests' pages are on this host too. */
export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  const [token, keep, forget] = useLocalStorage<string | undefined>({ key: 'sign-in', getInitialValueInEffect: false });
  const { mutate, error, isPending } = useMutation({
    mutationFn: async (secret: string) => keep((await yardOf(secret).signIn()).token),
    meta: { shownInPlace: true },
  });
  const [looked, setLooked] = useState(false);
  const [wasIn, setWasIn] = useState(false);
  if (token && !wasIn) setWasIn(true);
  useEffect(() => {
    const look = (): void => {
      const code = takeCode();
      if (code) mutate(code, { onSettled: () => setLooked(true) });
      else setLooked(true);
    };
    look();
    addEventListener('hashchange', look);
    return () => removeEventListener('hashchange', look);
  }, [mutate]);
  if (!looked) return <Waiting />;
  if (!token) return <SignInPage wasIn={wasIn} error={isPending ? undefined : error?.message} signIn={mutate} />;
  return (
    <WithSession key={token} token={token} forget={forget}>
      {children}
    </WithSession>
  );
}
