import { useLocalStorage } from '@mantine/hooks';
import { type UseMutationResult, useMutation } from '@tanstack/react-query';
import { ProviderSignIn } from '../../src/client/provider-sign-in.js';
import { type Admitted, RETURN_PAGE, type WorkspaceChoice } from '../../src/protocol/provider-sign-in.js';

const HOME = '/console/';
const KEPT = 'sign-in-attempt';

export const provider = new ProviderSignIn(location.origin);

/** Whether the person had several workspaces to choose from, when they signed in. */
export function useHasWorkspaces(): [boolean, (has: boolean) => void] {
  const [has, set] = useLocalStorage({ key: 'has-workspaces', defaultValue: false, getInitialValueInEffect: false });
  return [has, set];
}

/** The page to come back to stays in the tab, so no link can choose it. */
export function useProviderRedirect(backTo?: 'home'): UseMutationResult<void, Error, void> {
  return useMutation({
    async mutationFn() {
      const { url, attempt } = await provider.start();
      const page = backTo ? HOME : location.pathname + location.search + location.hash;
      sessionStorage.setItem(KEPT, JSON.stringify({ attempt, page }));
      location.assign(url);
    },
    meta: { shownInPlace: !backTo },
  });
}

/** If the provider has just sent the browser back, takes its answer out of the address, and gives the step that is left. */
export function takeAnswer(): (() => Promise<Admitted | WorkspaceChoice>) | undefined {
  if (location.pathname !== HOME + RETURN_PAGE) return undefined;
  const answer = location.search;
  const { attempt = '', page = HOME }: Record<string, string> = JSON.parse(sessionStorage.getItem(KEPT) ?? '{}');
  sessionStorage.removeItem(KEPT);
  history.replaceState(null, '', page);
  return () => provider.finish(attempt, answer);
}
