import { commandName, optionNames } from '../../protocol/plugins.js';
import type { LoadedPlugin } from '../loaded-plugin.js';
import { CORE_TABLES, MACHINE_BACKENDS } from '../../home/settings/settings-schema.js';
import { actionsOf } from './describe.js';

const CORE = 'Rigyard itself';
const CORE_PATHS = ['v1', 'console', 'openapi.json', 'favicon.ico', 'healthz', 'readyz', 'metrics'];

type Flag = { flags: string };
const negates = ({ flags }: Flag, others: readonly Flag[]): boolean =>
  flags.startsWith('--no-') && others.some((other) => other.flags.split(' ')[0] === flags.replace('--no-', '--'));

/** Every name that a plugin takes, in words. */
function namesOf({ definition, provided }: LoadedPlugin): string[] {
  const { surfaces = [], backends = [], routes = [], fronts = [], commands = {}, options = {}, slash = {} } = provided;
  const tables = new Set([definition.name, ...surfaces.map(({ name }) => name)]);
  const flags = [
    ...Object.entries(commands).map(([name, each]) => [name, each.options ?? []] as const),
    ...Object.entries(options),
  ];
  return [
    ...[...tables].map((name) => `the name ${name}`),
    ...surfaces.flatMap(({ name, tool }) => [`the surface ${name}`, `the tool ${tool.name}`]),
    ...actionsOf(provided).map(({ surface, name }) => `the action ${name} of ${surface}`),
    ...[...backends, ...surfaces.filter((surface) => surface.devices !== undefined)].map(
      ({ name }) => `the backend ${name}`,
    ),
    ...routes.map(
      ({ method, path }) => `the route ${method} /v1/plugins/${definition.name}${path.replaceAll(/:\w+/g, ':')}`,
    ),
    ...fronts.map(({ path }) => {
      const [, first = ''] = path.split('/');
      return `the path ${CORE_PATHS.includes(first) || first.startsWith(':') ? '/v1' : path.replaceAll(/:\w+/g, ':')}`;
    }),
    ...Object.keys(commands).map(commandName),
    ...flags.flatMap(([command, list]) =>
      list.filter((option) => !negates(option, list)).flatMap((option) => optionNames(command, option)),
    ),
    ...Object.keys(slash).map((name) => `the slash command /${name}`),
  ];
}

/** A view is served at `/v1/rigs/ID/NAME`, so it cannot have the name of a route there. Surfaces may share a view's name. */
async function viewClashes({ provided, description }: LoadedPlugin): Promise<string[]> {
  const views = provided.surfaces?.flatMap((surface) => Object.keys(surface.views)) ?? [];
  // The command line loads plugins too, and should not wait for the table.
  if (description.built_in || views.length === 0) return [];
  const routes = Object.keys((await import('../../protocol/routes/index.js')).ROUTES);
  const taken = views.filter((view) => routes.some((route) => `${route}/`.includes(` /v1/rigs/:id/${view}/`)));
  return taken.map((view) => `the view ${view} is taken by ${CORE}`);
}

/** Which plugin holds each name. */
export class Names {
  private readonly holders = new Map<string, string>();

  constructor() {
    this.reserve([
      ...[...Object.keys(CORE_TABLES), 'forges', 'rigyard'].map((name) => `the name ${name}`),
      ...[...MACHINE_BACKENDS, 'native'].map((name) => `the backend ${name}`),
      'the path /v1',
      'the slash command /reload',
    ]);
  }

  reserve(names: readonly string[]): void {
    for (const name of names) this.holders.set(name, CORE);
  }

  /** Takes all of a plugin's names, or throws and takes none. */
  async claim(plugin: LoadedPlugin): Promise<void> {
    const names = namesOf(plugin);
    const clashes = names.flatMap((name, index) => {
      const holder = this.holders.get(name) ?? (names.indexOf(name) < index && 'another part of the same plugin');
      return holder ? [`${name} is taken by ${holder}`] : [];
    });
    clashes.push(...(await viewClashes(plugin)));
    if (clashes.length > 0) throw new Error(`Its names clash: ${clashes.slice(0, 5).join('; ')}.`);
    for (const name of names) this.holders.set(name, `the plugin ${plugin.description.source}`);
  }
}
