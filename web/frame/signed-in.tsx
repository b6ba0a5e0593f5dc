import { useLocalStorage } from '@mantine/hooks';
import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useMemo, useState } from 'react';
import { Rigyard } from '../../src/client/index.js';
import type { Admitted, WorkspaceChoice } from '../../src/protocol/provider-sign-in.js';
import { may } from '../../src/protocol/rights.js';
import { provider, takeAnswer, useHasWorkspaces } from '../data/provider.js';
import { hasCode, queries } from '../data/query-client.js';
import { type Session, SessionContext } from '../data/session.js';
import { Failed, Waiting } from '../parts/states.js';
import { toastError } from '../parts/toasts.js';
import { SignInPage, WorkspacePage } from './sign-in-page.js';

const yardOf = (token: string): Rigyard => new Rigyard({ url: location.origin, token });

/** Takes a link's code out of the address, so that it reaches neither the history nor a bookmark. */
function takeCode(): string | null {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code) history.replaceState(null, '', location.pathname + location.search);
  return code;
}

interface WithSessionProps {
  token: string;
  forget: () => void;
  children: ReactNode;
}

function WithSession({ token, forget, children }: WithSessionProps): ReactNode {
  const yard = useMemo(() => yardOf(token), [token]);
  const { data: me, error, refetch } = useQuery({ queryKey: ['me', token], queryFn: () => yard.me() });
  const session = useMemo((): Session | undefined => {
    if (!me) return undefined;
    // A sign-in that has ended already needs no ending.
    const signOut = (): void => void yard.signOut().then(forget, forget);
    return { yard, me, isAdmin: may(me, 'see_server'), mayChange: may(me, 'change_rigs'), signOut };
  }, [yard, me, forget]);
  useEffect(() => {
    if (hasCode(error, 'unauthenticated')) forget();
  }, [error, forget]);
  // The next person at this browser must not see what this one read.
  useEffect(() => () => queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'provider' }), []);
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
  const [, setHasWorkspaces] = useHasWorkspaces();
  const through = useMutation({
    mutationFn: (step: () => Promise<Admitted | WorkspaceChoice>) => step(),
    onSuccess(outcome) {
      if ('choice' in outcome) return;
      setHasWorkspaces(outcome.workspaces > 1);
      // The sign-in that this one replaces may have ended already.
      if (token)
        yardOf(token)
          .signOut()
          .catch(() => {});
      keep(outcome.token);
    },
    onError: (refusal) => token && toastError(refusal),
    meta: { shownInPlace: true },
  });
  const { mutate: advance, data: outcome } = through;
  const [looked, setLooked] = useState(false);
  const [wasIn, setWasIn] = useState(false);
  if (token && !wasIn) setWasIn(true);
  useEffect(() => {
    const look = (): void => {
      const step = takeAnswer();
      if (step) advance(step);
      const code = takeCode();
      if (code) mutate(code, { onSettled: () => setLooked(true) });
      else setLooked(true);
    };
    look();
    addEventListener('hashchange', look);
    return () => removeEventListener('hashchange', look);
  }, [mutate, advance]);
  if (!looked || through.isPending) return <Waiting />;
  if (outcome && 'choice' in outcome) {
    const choose = (workspace: string): void => advance(() => provider.choose(outcome.choice, workspace));
    return <WorkspacePage memberships={outcome.memberships} choose={choose} />;
  }
  if (!token)
    return (
      <SignInPage
        wasIn={wasIn}
        error={isPending ? undefined : error?.message}
        refusal={wasIn ? undefined : through.error?.message}
        signIn={mutate}
      />
    );
  return (
    <WithSession key={token} token={token} forget={forget}>
      {children}
    </WithSession>
  );
}
