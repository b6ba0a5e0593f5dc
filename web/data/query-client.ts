import { MutationCache, QueryClient } from '@tanstack/react-query';
import { RigyardError } from '../../src/client/index.js';
import { toastError } from '../parts/toasts.js';

export const hasCode = (error: unknown, ...codes: RigyardError['code'][]): boolean =>
  error instanceof RigyardError && codes.includes(error.code);

export const queries = new QueryClient({
  defaultOptions: {
    // The server may be on this machine, and so within reach when the network is not.
    queries: {
      networkMode: 'always',
      retryDelay: 300,
      retry: (count, error) => count < 2 && hasCode(error, 'unavailable'),
    },
    mutations: { networkMode: 'always' },
  },
  mutationCache: new MutationCache({
    onError: (error, _input, _result, { meta }) => meta?.shownInPlace || toastError(error),
  }),
});
