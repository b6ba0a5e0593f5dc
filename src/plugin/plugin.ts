import type { z } from 'zod';
import type { Action } from './action.js';
import type { PluginBackend } from './backend.js';
import type { CodingAgent } from './coding-agent.js';
import type { CliCommand, CliOption } from './commands.js';
import type { Hook } from './hook.js';
import type { Front, Route, SlashCommand } from './routes.js';
import type { EventSchemas, Lifetime, Services } from './services.js';
import type { Surface } from './surface.js';

/** All that a plugin adds. Names are in lower case. */
export interface Provided {
  surfaces?: Surface[];
  /** By the surface that gets them, and then by name. One for a surface that is not loaded is left out. */
  actions?: Record<string, Record<string, Action>>;
  backends?: PluginBackend[];
  /** A folder whose files every guest finds in `/.rigyard/agent`. `NAME.cjs` there is the driver of that name. */
  guestFolder?: string;
  /** For `rigyard agent`. */
  agents?: CodingAgent[];
  hooks?: Hook[];
  routes?: Route[];
  fronts?: Front[];
  commands?: Record<string, CliCommand>;
  /** By the command that gets them, such as `run`. */
  options?: Record<string, CliOption[]>;
  slash?: Record<string, SlashCommand>;
  /** What `clock.wakeAt` calls, by name. */
  wakeUps?: Record<string, (key: string) => unknown>;
  /** Runs once in the server, before any request. What it starts should end with `server.stopping()`. */
  start?(): unknown;
}

export interface Plugin<
  Settings extends z.ZodObject = z.ZodObject,
  Secret extends string = string,
  Events extends EventSchemas = EventSchemas,
> {
  name: string;
  description: string;
  /** Its table in `settings.toml`. Each key needs a default, or must be optional. */
  settings?: Settings;
  secrets?: Record<Secret, { description: string; optional?: boolean }>;
  events?: Events;
  /** What it keeps in its folders of each lifetime, in a few words. It gets only those that it names. */
  keeps?: Partial<Record<Lifetime, string>>;
  /** Only declares: it is also called where no server runs. Of the services, `settings` alone works in here. */
  provide(services: Services<z.output<Settings>, Secret, Events>): Provided;
}

export function definePlugin<
  Settings extends z.ZodObject = z.ZodObject<Record<never, never>>,
  Secret extends string = never,
  Events extends EventSchemas = Record<never, never>,
>(plugin: Plugin<Settings, Secret, Events>): Plugin<Settings, Secret, Events> {
  return plugin;
}
