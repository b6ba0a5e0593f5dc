import type { CliCommand } from '../../plugin/commands.js';
import type { Plugin } from '../../plugin/plugin.js';
import type { Surface } from '../../plugin/surface.js';

const SURFACES = {
  'rigyard/terminal': () => import('../../surfaces/terminal/plugin.js'),
  'rigyard/browser': () => import('../../surfaces/browser/plugin.js'),
  'rigyard/computer': () => import('../../surfaces/computer/plugin.js'),
  'rigyard/android': () => import('../../surfaces/android/plugin.js'),
  'rigyard/ios': () => import('../../surfaces/ios/plugin.js'),
};

/** By the name under which `plugins.toml` lists each. None is imported until it is needed. */
export const BUILT_INS = new Map<string, () => Promise<{ default: unknown }>>(
  Object.entries({
    ...SURFACES,
    'rigyard/mcp': () => import('../../plugins/mcp/plugin.js'),
    'rigyard/webhooks': () => import('../../plugins/webhooks/plugin.js'),
    'rigyard/approvals': () => import('../../plugins/approvals/plugin.js'),
  }),
);

/** What a home without `plugins.toml` loads. */
export const DEFAULT_PLUGINS = [...Object.keys(SURFACES), 'rigyard/mcp'];

/** The commands of those, without the wait for them to load. */
export async function defaultCommands(): Promise<Record<string, CliCommand>> {
  return { mcp: (await import('../../plugins/mcp/command.js')).mcpCommand };
}

export const BUILT_IN_POLICIES = ['rigyard/approvals'];

export async function builtInSurfaces(): Promise<Surface[]> {
  const plugins: { default: Pick<Plugin, 'name'> & { provide(services: never): { surfaces?: Surface[] } } }[] =
    await Promise.all(Object.values(SURFACES).map((load) => load()));
  return plugins.flatMap((each) => each.default.provide(undefined as never).surfaces ?? []);
}
