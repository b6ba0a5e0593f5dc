import type { UseQueryResult } from '@tanstack/react-query';
import type { TokenInfo } from '../../src/client/index.js';
import { useOpenedRigs } from './rigs.js';
import { useRead } from './session.js';

export function useTokens(): UseQueryResult<TokenInfo[]> {
  return useRead(['admin', 'tokens'], (yard) => yard.tokens());
}

/** The names of those who have a token, or have lately opened a rig. */
export function useNames(): { person: string[]; agent: string[] } {
  const { data: tokens = [] } = useTokens();
  const { data: rigs = [] } = useOpenedRigs();
  const all = [...tokens, ...rigs.map(({ opened_by }) => opened_by)];
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  return {
    person: sorted(all.map(({ name, person }) => person ?? name)),
    agent: sorted(all.filter(({ kind }) => kind === 'agent').map(({ name }) => name)),
  };
}
