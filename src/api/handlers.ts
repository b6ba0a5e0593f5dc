import type { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest, RouteOptions } from 'fastify';
import { z } from 'zod';
import { invalid } from '../protocol/errors.js';
import type { ParamName, Received, Route } from '../protocol/routes/route.js';
import type { Sessions } from '../service/access/sessions.js';
import type { App } from './context.js';
import { CallerSocket } from './socket.js';

type Params<Name, Row> = {
  [Param in ParamName<Name>]: Row extends { params: Record<Param, infer Schema> } ? z.output<Schema> : string;
};
type SocketWork = (socket: CallerSocket) => Promise<void>;
type Result<Row> = Row extends { websocket: true }
  ? SocketWork
  : Row extends { reply: z.ZodType }
    ? Received<Row, 'reply'> | Readable
    : unknown;

/**
 * Gets a request that its row's schemas have parsed, and gives the reply. A WebSocket's handler runs before the socket
 * opens, so it can still refuse with a status, and it gives the function that then serves the socket.
 */
export type Handler<Name, Row> = (
  request: FastifyRequest<{
    Params: Params<Name, Row>;
    Querystring: Received<Row, 'query'>;
    Body: Received<Row, 'body'>;
  }>,
  reply: FastifyReply,
) => Result<Row> | Promise<Result<Row>>;

/** One for each row, under the row's key. */
export type Handlers<Table> = { [Name in keyof Table]: Handler<Name, Table[Name]> };

type AnyHandler = (request: FastifyRequest, reply: FastifyReply) => unknown;

function socketOptions(
  handler: AnyHandler,
  sessions: Sessions,
): Pick<RouteOptions, 'handler' | 'preHandler' | 'wsHandler'> {
  const work = new WeakMap<FastifyRequest, unknown>();
  return {
    preHandler: async (request, reply) => void work.set(request, await handler(request, reply)),
    wsHandler: (socket, request) => CallerSocket.serve(socket, request, sessions, work.get(request) as SocketWork),
    handler() {
      throw invalid('This route is a WebSocket. Connect with a WebSocket client.');
    },
  };
}

function schemaOf(
  url: string,
  { tag, summary, description, params, query, body, reply, probe }: Route,
): RouteOptions['schema'] {
  const names = url.match(/(?<=\/:)\w+/g);
  return {
    hide: summary === undefined,
    tags: tag ? [tag] : [],
    summary,
    description,
    ...(probe && { security: [] }),
    ...(names && { params: z.object(Object.fromEntries(names.map((name) => [name, params?.[name] ?? z.string()]))) }),
    ...(query && { querystring: query }),
    ...(body && body !== 'bytes' && { body }),
    ...(reply && { response: { 200: reply } }),
  };
}

/** Gives Fastify one row, with its handler. `name` is the method and the path. */
export function addRoute(
  app: App,
  sessions: Sessions,
  name: string,
  route: Route,
  typedHandler: (...call: never) => unknown,
): void {
  const [method = '', url = ''] = name.split(' ');
  // The schemas below make each request what its handler's type says.
  const handler = typedHandler as AnyHandler;
  // Each route has a scope of its own, since body parsers belong to a scope.
  app.register(async (scope) => {
    if (route.body === 'bytes') {
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser('*', (_request, _body, done) => done(null));
    }
    scope.route({
      method,
      url,
      bodyLimit: route.bodyLimitBytes,
      config: { public: route.needs === 'nothing', probe: route.probe, atReload: route.atReload },
      schema: schemaOf(url, route),
      ...(route.websocket ? socketOptions(handler, sessions) : { handler }),
    });
  });
}
