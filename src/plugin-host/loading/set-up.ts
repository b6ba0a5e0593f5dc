import { messageOf, RigyardError } from '../../protocol/errors.js';
import { describeFinding, type Finding } from '../../protocol/plugins.js';
import type { PluginSet } from '../loaded-plugin.js';
import type { Places } from '../../home/places.js';
import { readSettings, type Settings } from '../../home/settings/settings.js';
import { backendsIn, surfacesOf } from './monitored.js';
import { builtInSurfaces } from './built-ins.js';
import { type Entry, readListing } from './listing.js';
import { type LoadResult, type LoadOptions, loadPlugins } from './load-plugins.js';

/** All that a home's files say. */
export interface Setup extends PluginSet {
  settings: Settings;
}

const CORE_ACTIONS = ['*', 'input', 'fork', 'checkpoint', 'rewind'];

/** A hook on a mistyped name guards nothing. One on an action of a built-in surface that is left out does no harm. */
export async function hooksOnUnknownActions({ plugins, hooks }: LoadResult): Promise<Finding[]> {
  const surfaces = hooks.length === 0 ? [] : [...surfacesOf(plugins), ...(await builtInSurfaces())];
  const known = new Set([...CORE_ACTIONS, ...surfaces.flatMap(({ actions }) => Object.keys(actions))]);
  return hooks.flatMap(({ plugin, actions }) =>
    [actions]
      .flat()
      .filter((name) => !known.has(name))
      .map((name) => ({ plugin, message: `It hooks ${name}, which is no action of any surface.` })),
  );
}

/** What loads, and has no effect. */
function unusedParts({ plugins }: LoadResult): string[] {
  const surfaces = surfacesOf(plugins);
  return [
    ...(surfaces.length === 0 ? ['No plugin in plugins.toml provides a surface, so no rig can open.'] : []),
    ...plugins.flatMap(({ definition, provided }) =>
      Object.keys(provided.actions ?? {})
        .filter((surface) => !surfaces.some(({ name }) => name === surface))
        .map(
          (surface) =>
            `${definition.name}: its actions for ${surface} are left out, since no plugin provides that surface.`,
        ),
    ),
  ];
}

export function settingsIn(found: LoadResult): Settings {
  const { plugins, file, tables } = found;
  const settings = file.reading(() =>
    readSettings(tables, {
      surfaces: surfacesOf(plugins),
      backends: plugins.flatMap(backendsIn),
      guestFolders: plugins.flatMap(({ provided }) => provided.guestFolder ?? []),
      tables: plugins.filter(({ definition }) => definition.settings).map(({ definition }) => definition.name),
    }),
  );
  return { ...settings, warnings: [...settings.warnings, ...unusedParts(found)] };
}

export function refusalOf(findings: readonly Finding[]): RigyardError {
  return new RigyardError('invalid', findings.map(describeFinding).join('\n'));
}

/** Throws what stops a start. */
export async function loadSetup(
  places: Places,
  options: LoadOptions = {},
  entries: readonly Entry[] = readListing(places),
): Promise<Setup> {
  const found = await loadPlugins(places, entries, options);
  if (found.fatal.length > 0) throw refusalOf(found.fatal);
  const { plugins, hooks } = found;
  const findings = [...found.findings, ...(await hooksOnUnknownActions(found))];
  try {
    return { plugins, hooks, findings, settings: settingsIn(found) };
  } catch (error) {
    // A plugin that is left out may be the cause.
    throw refusalOf([...findings, { plugin: 'rigyard', message: messageOf(error) }]);
  }
}
