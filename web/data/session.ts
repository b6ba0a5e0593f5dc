import { type UseQueryOptions, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { createContext, use } from 'react';
import type { Rigyard, TokenInfo } from '../../src/client/index.js';

export interface Session {
  yard: Rigyard;
  me: TokenInfo;
  isAdmin: boolean;
  /** A viewer may only observe. */
  mayChange: boolean;
  signOut: () => void;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error('No one is signed in.');
  return session;
}

/** Reads from the server as the signed-in person. */
export function useRead<Data>(
  queryKey: unknown[],
  read: (yard: Rigyard) => Promise<Data>,
  options?: Omit<UseQueryOptions<Data>, 'queryKey'>,
): UseQueryResult<Data> {
  const { yard } = useSession();
  return useQuery({ queryKey, queryFn: () => read(yard), ...options });
}
