import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Call, Front, Route } from '../../plugin/routes.js';
import type { Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import type { PLUGIN_ROUTES } from '../../protocol/routes/plugins.js';
import type { LoadedPlugin } from '../../plugin-host/loaded-plugin.js';
import { requireRole } from '../../plugin-host/plugins.js';
import type { Service } from '../../service/start-service.js';
import { type App, callerSignal } from '../context.js';
import type { Handlers } from '../handlers.js';
import { problemOf } from '../problems.js';

export interface PluginWiring {
  /** The SDK with that token, for a caller who reaches the server under that name. */
  yard(token: string, host: string): Call['yard'];
  /** Checks the set-up that is on disk, and has it take over. Gives its plugins' names. */
  reload(caller: Principal): Promise<string[]>;
}

function callOf({ caller, session, host }: FastifyRequest, reply: FastifyReply, wiring: PluginWiring): Call {
  return { caller, yard: wiring.yard(session.token, host), signal: callerSignal(reply) };
}

function addPluginRoute(
  app: App,
  { definition: { name }, monitor }: LoadedPlugin,
  route: Route,
  wiring: PluginWiring,
): void {
  const { method, path, summary, input, bodyLimit } = route;
  const place = method === 'GET' || method === 'DELETE' ? 'querystring' : 'body';
  app.route({
    method,
    url: `/v1/plugins/${name}${path}`,
    bodyLimit,
    config: { atReload: 'plugin' },
    schema: { tags: [name], summary, ...(input && { [place]: input }) },
    onRequest: async ({ caller }) => requireRole(caller, route.role ?? (method === 'GET' ? 'viewer' : 'member')),
    async handler(request, reply) {
      const given = (input ? request[place === 'body' ? 'body' : 'query'] : {}) as Record<string, unknown>;
      const call = { ...callOf(request, reply, wiring), params: { ...(request.params as Record<string, string>) } };
      const result = await monitor.call(`${method} ${path}`, () => route.handle(given, call));
      return reply.type('application/json').send(JSON.stringify(result ?? {}));
    },
  });
}

function addFront(app: App, { definition: { name }, monitor }: LoadedPlugin, front: Front, wiring: PluginWiring): void {
  const { path, summary, description, bodyLimit } = front;
  app.route({
    method: ['GET', 'POST', 'PUT', 'DELETE'],
    url: path,
    bodyLimit,
    config: { atReload: 'plugin' },
    schema: { tags: [name], summary, description },
    async handler(request, reply) {
      const { raw } = reply;
      const call = { ...callOf(request, reply, wiring), body: request.body };
      reply.hijack();
      for (const [header, value] of Object.entries(reply.getHeaders())) if (value) raw.setHeader(header, value);
      await monitor
        .call(path, () => front.serve(request.raw, raw, call))
        .catch((error: unknown) => {
          if (raw.headersSent) return void raw.destroy();
          const problem = problemOf(error, request.log);
          raw.writeHead(problem.status, { 'content-type': 'application/problem+json' }).end(JSON.stringify(problem));
        });
    },
  });
}

/** Adds the routes and fronts that plugins declare. */
export function addPlugins(app: App, { plugins }: Service, wiring: PluginWiring): void {
  for (const plugin of plugins.all) {
    for (const route of plugin.provided.routes ?? []) addPluginRoute(app, plugin, route, wiring);
    for (const front of plugin.provided.fronts ?? []) addFront(app, plugin, front, wiring);
  }
}

export const pluginHandlers = ({ plugins }: Service, wiring: PluginWiring): Handlers<typeof PLUGIN_ROUTES> => ({
  'GET /v1/plugins': ({ caller }) => plugins.list(caller),
  'POST /v1/reload': async ({ caller }) => {
    requireRight(caller, 'reload');
    return { plugins: await wiring.reload(caller) };
  },
  'POST /v1/commands/:name': async (request, reply) => {
    const { params, body } = request;
    const call = { ...callOf(request, reply, wiring), rig: body.rig ?? undefined };
    return { text: await plugins.slash(params.name, body.text, call) };
  },
});
