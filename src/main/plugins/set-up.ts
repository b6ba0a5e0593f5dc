import { messageOf, RigyardError } from '../../protocol/errors.js';
import { describeFinding, type Finding } from '../../protocol/plugins.js';
import type { PluginSet } from '../../service/plugins/loaded-plugin.js';
import type { Places } from '../places.js';
import { readSettings, type Settings } from '../settings.js';
import { backendsIn, surfacesOf } from './accounted.js';
import { type Entry, readListing } from './listing.js';
import { type Survey, type SurveyOptions, survey } from './survey.js';

/** All that a home's files say. */
export interface Setup extends PluginSet {
  settings: Settings;
}

/** What loads, and has no effect. */
function idleParts({ plugins, hooks }: Survey): string[] {
  const surfaces = surfacesOf(plugins);
  const known = new Set([
    '*',
    'input',
    'fork',
    'checkpoint',
    'rewind',
    ...surfaces.flatMap(({ actions }) => Object.keys(actions)),
  ]);
  return [
    ...(surfaces.length === 0 ? ['No plugin in plugins.toml provides a surface, so no rig can open.'] : []),
    ...hooks.flatMap(({ plugin, actions }) =>
      [actions]
        .flat()
        .filter((name) => !known.has(name))
        .map((name) => `${plugin}: it hooks ${name}, which is no action of any surface.`),
    ),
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

export function settingsIn(found: Survey): Settings {
  const { plugins, file, tables } = found;
  const settings = file.reading(() =>
    readSettings(tables, {
      surfaces: surfacesOf(plugins),
      backends: plugins.flatMap(backendsIn),
      guestFolders: plugins.flatMap(({ provided }) => provided.guestFolder ?? []),
      tables: plugins.filter(({ definition }) => definition.settings).map(({ definition }) => definition.name),
    }),
  );
  return { ...settings, warnings: [...settings.warnings, ...idleParts(found)] };
}

export function refusalOf(findings: readonly Finding[]): RigyardError {
  return new RigyardError('invalid', findings.map(describeFinding).join('\n'));
}

/** Throws what stops a start. */
export async function loadSetup(
  places: Places,
  options: SurveyOptions = {},
  entries: readonly Entry[] = readListing(places),
): Promise<Setup> {
  const found = await survey(places, entries, options);
  if (found.fatal.length > 0) throw refusalOf(found.fatal);
  const { plugins, hooks, findings } = found;
  try {
    return { plugins, hooks, findings, settings: settingsIn(found) };
  } catch (error) {
    // A plugin that is left out may be the cause.
    throw refusalOf([...findings, { plugin: 'rigyard', message: messageOf(error) }]);
  }
}
