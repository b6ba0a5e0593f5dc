// What `rigyard/plugin` exports. `docs/plugins.md` lists each name, and a test compares the two.
import '../protocol/dispose-symbols.js';

export { z } from 'zod';
export { RigyardError } from '../protocol/errors.js';
export { duration } from '../protocol/fields.js';
export { type Action, type ActionContext, type ActionResult, defineAction } from './action.js';
export type { PluginBackend } from './backend.js';
export type { CodingAgent } from './coding-agent.js';
export type { Cli, CliCommand } from './commands.js';
export type { DeviceDriver } from './device.js';
export { type Guest, sendBody } from './guest.js';
export type { Hook } from './hook.js';
export { definePlugin, type Plugin } from './plugin.js';
export { type Call, defineRoute, type Front, type Route, type SlashCommand } from './routes.js';
export type { Projection, Services } from './services.js';
export { defineSurface, type Surface, type ViewDefinition } from './surface.js';
