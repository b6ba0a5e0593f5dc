import type { PluginDescription } from '../protocol/plugins.js';
import { counted } from '../protocol/units.js';

const fieldsOf = ({ properties = {}, required = [] }: { properties?: object; required?: string[] }): string =>
  Object.keys(properties)
    .map((field) => (required.includes(field) ? field : `${field}?`))
    .join(', ');

/** By kind, a line for each thing that it provides. */
function partsOf(plugin: PluginDescription): Record<string, string[]> {
  return {
    surface: plugin.surfaces.map(({ name, tool }) => `${name}, with the tool ${tool}`),
    action: plugin.actions.map(
      ({ surface, name, input, description }) => `${surface} ${name}(${fieldsOf(input)}): ${description}`,
    ),
    backend: plugin.backends,
    hook: plugin.hooks.map(({ actions, after, before }) =>
      [
        `on ${actions.join(', ') || 'nothing'}`,
        ...after.map((name) => `after ${name}`),
        ...before.map((name) => `before ${name}`),
      ].join('; '),
    ),
    route: plugin.routes.map(({ method, path, summary }) => `${method} ${path}: ${summary}`),
    command: plugin.commands.map((each) => `${`${each.name} ${each.arguments}`.trim()}: ${each.description}`),
    option: [
      ...plugin.commands.flatMap(({ name, options }) => options.map((each) => ({ ...each, command: name }))),
      ...plugin.options,
    ].map(({ command, flags, description }) => `${command} ${flags}: ${description}`),
    'slash command': plugin.slash_commands.map(({ name, description }) => `/${name}: ${description}`),
    setting: plugin.settings.map(
      ({ table, name, description, default: usual }) =>
        `[${table}] ${name}${usual === null ? '' : ` = ${JSON.stringify(usual)}`}${description && `: ${description}`}`,
    ),
    secret: plugin.secrets.map(
      ({ name, variable, optional, description }) =>
        `${name} (${variable}${optional ? ', optional' : ''}): ${description}`,
    ),
    event: plugin.events,
    'data folder': plugin.keeps.map(({ lifetime, what }) => `${lifetime}: ${what}`),
  };
}

const present = (plugin: PluginDescription): [string, string[]][] =>
  Object.entries(partsOf(plugin)).filter(([, lines]) => lines.length > 0);

export function summaryOf(plugin: PluginDescription): string {
  return (
    present(plugin)
      .map(([kind, lines]) => counted(lines.length, kind))
      .join(', ') || 'nothing'
  );
}

export function detailsOf(plugin: PluginDescription): string {
  const parts = present(plugin).flatMap(([kind, lines]) => [`  ${kind}s`, ...lines.map((line) => `    ${line}`)]);
  return [`${plugin.name} (${plugin.source}): ${plugin.description}`, ...parts].join('\n');
}
