import { z } from 'zod';
import type { Action } from '../../plugin/action.js';
import { type CliFlag, flagsOf } from '../../plugin/commands.js';
import type { Plugin, Provided } from '../../plugin/plugin.js';
import type { PluginDescription } from '../../protocol/plugins.js';
import { limitsTable } from '../../home/settings/settings-schema.js';
import { BUILT_INS } from './built-ins.js';
import type { Entry } from './listing.js';
import { variableOf } from './secrets.js';

const flagOf = ({ flags, description }: CliFlag): CliFlag => ({ flags, description });

export function actionsOf({
  surfaces = [],
  actions = {},
}: Provided): { surface: string; name: string; action: Action }[] {
  const tables = [...surfaces.map(({ name, actions }) => [name, actions] as const), ...Object.entries(actions)];
  return tables.flatMap(([surface, table]) =>
    Object.entries(table).map(([name, action]) => ({ surface, name, action })),
  );
}

function settingsOf(table: string, shape: z.ZodRawShape): PluginDescription['settings'] {
  return Object.entries(shape).map(([name, schema]) => {
    const hasDefault = schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
    const description = z.globalRegistry.get(schema)?.description ?? '';
    return { table, name, description, default: hasDefault ? schema.def.defaultValue : null };
  });
}

export function describePlugin({ use, policy }: Entry, definition: Plugin, provided: Provided): PluginDescription {
  const { name, description, settings, secrets = {}, events = {}, keeps = {} } = definition;
  const { surfaces = [], backends = [], hooks = [], routes = [], fronts = [] } = provided;
  return {
    name,
    description,
    source: use,
    built_in: BUILT_INS.has(use),
    policy,
    surfaces: surfaces.map(({ name, tool, engines = [], views }) => ({
      name,
      description: tool.description,
      tool: tool.name,
      engines: [...engines],
      views: Object.keys(views),
    })),
    actions: actionsOf(provided)
      .filter(({ action }) => !action.streamOnly)
      .map(({ surface, name, action: { description, mutates, input } }) => ({
        name,
        description,
        surface,
        mutates,
        // Most starts never need it.
        get input() {
          return z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' });
        },
      })),
    backends: backends.map((backend) => backend.name),
    hooks: hooks.map(({ actions, after = [], before = [] }) => ({
      actions: [actions].flat(),
      after: [...after],
      before: [...before],
    })),
    routes: [
      ...routes.map(({ method, path, summary }) => ({ method, path: `/v1/plugins/${name}${path}`, summary })),
      ...fronts.map(({ path, summary }) => ({ method: '*', path, summary })),
    ],
    commands: Object.entries(provided.commands ?? {}).map(([name, command]) => ({
      name,
      description: command.description,
      arguments: command.arguments ?? '',
      options: flagsOf(command).map(flagOf),
    })),
    options: Object.entries(provided.options ?? {}).flatMap(([command, list]) =>
      list.map((option) => ({ command, ...flagOf(option) })),
    ),
    slash_commands: Object.entries(provided.slash ?? {}).map(([name, { description, role = 'member' }]) => ({
      name,
      description,
      role,
    })),
    settings: [
      ...settingsOf(name, settings?.shape ?? {}),
      ...surfaces.flatMap((surface) =>
        settingsOf(surface.name, { ...limitsTable(surface).shape, ...surface.settings.shape }),
      ),
    ],
    secrets: Object.entries(secrets).map(([secret, { description, optional = false }]) => ({
      name: secret,
      description,
      optional,
      variable: variableOf(name, secret),
    })),
    events: Object.keys(events).map((type) => `${name}.${type}`),
    keeps: Object.entries(keeps).map(([lifetime, what]) => ({ lifetime, what })),
  };
}
