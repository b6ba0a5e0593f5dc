import type { UseQueryResult } from '@tanstack/react-query';
import type { RescueInfo } from '../../src/client/index.js';
import { useRead } from './session.js';

/** Those that are open to this person, oldest first. */
export function useRescues(): UseQueryResult<RescueInfo[]> {
  return useRead(['rescues'], (yard) => yard.rescues());
}
