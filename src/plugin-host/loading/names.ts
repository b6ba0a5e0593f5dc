import { commandName, optionNames } from '../../protocol/plugins.js';
import type { LoadedPlugin } from '../loaded-plugin.js';
import { CORE_TABLES, MACHINE_BACKENDS } from '../../home/settings/settings-schema.js';
import { actionsOf } from './describe.js';

const KERNEL = 'Rigyard itself';
const KERNEL_PATHS = ['v1', 'console', 'openapi.json', 'favicon.ico', 'healthz', 'readyz', 'metrics'];
/** What else is below `/v1/rigs/ID`. */
const RIG_ROUTES = [
  'actions',
  'asks',
  'checkpoints',
  'control',
  'egress',
  'events',
  'family',
  'files',
  'fork',
  'park',
  'ports',
  'recording',
  'rewind',
];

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
      return `the path ${KERNEL_PATHS.includes(first) || first.startsWith(':') ? '/v1' : path.replaceAll(/:\w+/g, ':')}`;
    }),
    ...surfaces.flatMap(({ views }) =>
      Object.keys(views)
        .filter((view) => RIG_ROUTES.includes(view))
        .map((view) => `the view ${view}`),
    ),
    ...Object.keys(commands).map(commandName),
    ...flags.flatMap(([command, list]) =>
      list.filter((option) => !negates(option, list)).flatMap((option) => optionNames(command, option)),
    ),
    ...Object.keys(slash).map((name) => `the slash command /${name}`),
  ];
}

/** Who has which name. */
export class Names {
  private readonly holders = new Map<string, string>();

  constructor() {
    this.reserve([
      ...[...Object.keys(CORE_TABLES), 'forges', 'rigyard'].map((name) => `the name ${name}`),
      ...[...MACHINE_BACKENDS, 'native'].map((name) => `the backend ${name}`),
      ...RIG_ROUTES.map((name) => `the view ${name}`),
      'the path /v1',
      'the slash command /reload',
    ]);
  }

  reserve(names: readonly string[]): void {
    for (const name of names) this.holders.set(name, KERNEL);
  }

  /** Takes all of a plugin's names, or throws and takes none. */
  claim(plugin: LoadedPlugin): void {
    const names = namesOf(plugin);
    const clashes = names.flatMap((name, index) => {
      const holder = this.holders.get(name) ?? (names.indexOf(name) < index && 'another part of the same plugin');
      return holder ? [`${name} is taken by ${holder}`] : [];
    });
    if (clashes.length > 0) throw new Error(`Its names clash: ${clashes.slice(0, 5).join('; ')}.`);
    for (const name of names) this.holders.set(name, `the plugin ${plugin.description.source}`);
  }
}
