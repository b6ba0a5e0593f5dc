import type { Plugin, Provided } from '../../plugin/plugin.js';
import type { Services } from '../../plugin/services.js';
import { PluginMonitor } from '../monitor.js';
import type { LiveServices, LoadedPlugin } from '../loaded-plugin.js';
import { BUILT_INS } from './built-ins.js';
import { describePlugin } from './describe.js';
import type { Entry } from './listing.js';
import { checkProvided } from './shapes.js';

const LIVE = ['secrets', 'server', 'events', 'asks', 'clock', 'actions', 'processes', 'files', 'data'] as const;

/** Services that can be handed out before there is a server. */
function lateServices(bound: () => LiveServices | undefined): LiveServices {
  const late = (name: keyof LiveServices): object =>
    new Proxy(
      {},
      {
        get:
          (_target, method) =>
          (...args: unknown[]) => {
            const service = bound()?.[name];
            if (!service)
              throw new Error(
                `${name}.${String(method)} works only in a running server: not in provide itself, nor in a command.`,
              );
            return Reflect.get(service, method)(...args);
          },
      },
    );
  return Object.fromEntries(LIVE.map((name) => [name, late(name)])) as LiveServices;
}

/** Has a plugin say what it provides. `settingsOf` learns whether it shares its table with a surface of its own. */
export function declarePlugin(
  entry: Entry,
  definition: Plugin,
  settingsOf: (shares: boolean) => Record<string, unknown> | undefined,
  secrets: ReadonlyMap<string, string>,
): LoadedPlugin {
  let bound: LiveServices | undefined;
  const services = lateServices(() => bound);
  const provide = (settings: Services<Record<string, unknown>>['settings']): Provided => {
    const provided = definition.provide({ ...services, settings });
    checkProvided(provided);
    return provided;
  };
  const usual = provide(definition.settings?.parse({}) ?? {});
  const settings = settingsOf(usual.surfaces?.some(({ name }) => name === definition.name) ?? false);
  const provided = settings ? provide(settings) : usual;
  return {
    definition,
    provided,
    secrets,
    description: describePlugin(entry, definition, provided),
    monitor: new PluginMonitor(definition.name, !BUILT_INS.has(entry.use)),
    bind: (live) => (bound = live),
  };
}
