import { z } from 'zod';
import { label } from './fields.js';
import { RANKS } from './principal.js';

const described = z.object({ name: z.string(), description: z.string() });
const jsonSchema = z.record(z.string(), z.unknown()).describe('A JSON Schema');
const option = z.object({ flags: z.string(), description: z.string() });

/** What a plugin declares. */
const pluginDescription = described.extend({
  source: z.string().describe('As `plugins.toml` names it'),
  built_in: z.boolean(),
  policy: z.boolean(),
  surfaces: z.array(described.extend({ tool: z.string(), engines: z.array(z.string()), views: z.array(z.string()) })),
  actions: z.array(described.extend({ surface: z.string(), mutates: z.boolean(), input: jsonSchema })),
  backends: z.array(z.string()),
  hooks: z.array(z.object({ actions: z.array(z.string()), after: z.array(z.string()), before: z.array(z.string()) })),
  routes: z.array(z.object({ method: z.string(), path: z.string(), summary: z.string() })),
  commands: z.array(described.extend({ arguments: z.string(), options: z.array(option) })),
  options: z.array(option.extend({ command: z.string() })),
  slash_commands: z.array(described.extend({ role: z.enum(RANKS) })),
  settings: z.array(described.extend({ table: z.string(), default: z.unknown() })),
  secrets: z.array(described.extend({ variable: z.string(), optional: z.boolean() })),
  events: z.array(z.string()),
  keeps: z.array(z.object({ lifetime: z.string(), what: z.string() })),
});
export type PluginDescription = z.infer<typeof pluginDescription>;

/** What is wrong with a set-up. */
export const finding = z.object({ plugin: z.string().describe('Its name, or else its source'), message: z.string() });
export type Finding = z.infer<typeof finding>;

/** How a plugin has fared since the server was started or reloaded. */
const pluginHealth = z.object({
  name: z.string(),
  calls: z.number(),
  busy_ms: z.number().describe('From the start to the end of each call, waiting included'),
  kept_bytes: z.number(),
  faults: z.array(z.object({ message: z.string(), at: z.string(), count: z.number() })).describe('Newest first'),
});
export type PluginHealth = z.infer<typeof pluginHealth>;

export const pluginList = z.object({
  plugins: z.array(pluginDescription),
  health: z.array(pluginHealth).describe('Empty unless the caller is an admin'),
  findings: z.array(finding).describe('Likewise'),
});
export type PluginList = z.infer<typeof pluginList>;

export const slashRequest = z.strictObject({ text: z.string().trim().max(10_000).default(''), rig: label.nullish() });

export const describeFinding = ({ plugin, message }: Finding): string =>
  plugin === 'rigyard' ? message : `${plugin}: ${message}`;

export const commandName = (command: string): string => `the command ${command}`;

export function optionNames(command: string, { flags }: { flags: string }): string[] {
  return (flags.match(/(?<=^|, )--?[\w-]+/g) ?? []).map(
    (flag) => `the option ${flag.replace('--no-', '--')} of ${command}`,
  );
}
