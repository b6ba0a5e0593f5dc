import type { UseQueryResult } from '@tanstack/react-query';
import type { PluginDescription, PluginList } from '../../src/client/index.js';
import { useRead } from './session.js';

export type DeclaredAction = PluginDescription['actions'][number];

export function usePlugins(refetchInterval?: number): UseQueryResult<PluginList> {
  return useRead(['plugins'], (yard) => yard.plugins(), { refetchInterval, meta: { onRequest: true } });
}

/** Those that the console has no screen for: all but the built-in surfaces' own. */
export function usePluginActions(surface: string | undefined): DeclaredAction[] {
  const plugins = usePlugins().data?.plugins ?? [];
  return plugins
    .filter(({ built_in }) => !built_in)
    .flatMap(({ actions }) => actions.filter((action) => action.surface === surface));
}
