import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Call, Front, Route } from '../../plugin/routes.js';
import { pluginList, slashRequest } from '../../protocol/plugins.js';
import type { Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';
import type { LoadedPlugin } from '../../plugin-host/loaded-plugin.js';
import { requireRole } from '../../plugin-host/plugins.js';
import type { Service } from '../../service/service.js';
import { type App, hangUpOf } from '../context.js';
import { problemOf } from '../problems.js';

export interface PluginWiring {
  /** The SDK with that token, for a caller who reaches the server under that name. */
  yard(token: string, host: string): Call['yard'];
  /** Checks the set-up that is on disk, and has it take over. Gives its plugins' names. */
  reload(caller: Principal): Promise<string[]>;
}

type CallOf = (request: FastifyRequest, reply: FastifyReply) => Call;

const tags = ['plugins'];
const said = z.object({ text: z.string() });

function addRoute(app: App, { definition: { name }, ledger }: LoadedPlugin, route: Route, callOf: CallOf): void {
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
      const call = { ...callOf(request, reply), params: { ...(request.params as Record<string, string>) } };
      const result = await ledger.call(`${method} ${path}`, () => route.handle(given, call));
      return reply.type('application/json').send(JSON.stringify(result ?? {}));
    },
  });
}

function addFront(app: App, { definition: { name }, ledger }: LoadedPlugin, front: Front, callOf: CallOf): void {
  const { path, summary, description, bodyLimit } = front;
  app.route({
    method: ['GET', 'POST', 'PUT', 'DELETE'],
    url: path,
    bodyLimit,
    config: { atReload: 'plugin' },
    schema: { tags: [name], summary, description },
    async handler(request, reply) {
      const { raw } = reply;
      const call = { ...callOf(request, reply), body: request.body };
      reply.hijack();
      for (const [header, value] of Object.entries(reply.getHeaders())) if (value) raw.setHeader(header, value);
      await ledger
        .call(path, () => front.serve(request.raw, raw, call))
        .catch((error: unknown) => {
          if (raw.headersSent) return void raw.destroy();
          const problem = problemOf(error, request.log);
          raw.writeHead(problem.status, { 'content-type': 'application/problem+json' }).end(JSON.stringify(problem));
        });
    },
  });
}

export function pluginRoutes(app: App, { plugins }: Service, wiring: PluginWiring): void {
  const callOf: CallOf = ({ caller, session, host }, reply) => ({
    caller,
    yard: wiring.yard(session.token, host),
    signal: hangUpOf(reply),
  });
  const reload = async (caller: Principal): Promise<string[]> => {
    requireRight(caller, 'reload');
    return wiring.reload(caller);
  };

  app.get(
    '/v1/plugins',
    {
      schema: {
        tags,
        summary: 'What each plugin provides and, for admins, how it has fared',
        response: { 200: pluginList },
      },
    },
    ({ caller }) => plugins.list(caller),
  );

  app.post(
    '/v1/reload',
    {
      schema: {
        tags,
        summary: 'Load the settings and plugins again, unless they fail their check. Rigs carry on. For the owner',
        response: { 200: z.object({ plugins: z.array(z.string()) }) },
      },
    },
    async ({ caller }) => ({ plugins: await reload(caller) }),
  );

  app.post(
    '/v1/commands/:name',
    {
      config: { atReload: 'plugin' },
      schema: {
        tags,
        summary: "Run a plugin's slash command",
        params: z.object({ name: z.string() }),
        body: slashRequest,
        response: { 200: said },
      },
    },
    async (request, reply) => {
      const { params, body } = request;
      return {
        text: await plugins.slash(params.name, body.text, { ...callOf(request, reply), rig: body.rig ?? undefined }),
      };
    },
  );

  for (const plugin of plugins.all) {
    for (const route of plugin.provided.routes ?? []) addRoute(app, plugin, route, callOf);
    for (const front of plugin.provided.fronts ?? []) addFront(app, plugin, front, callOf);
  }
}
