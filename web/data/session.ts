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
