import websocket from '@fastify/websocket';
import Fastify, { type FastifyBaseLogger, type FastifyRequest } from 'fastify';
import type { z } from 'zod';
import { asRigyardError, invalid, messageOf, parseInput, RigyardError } from '../protocol/errors.js';
import { fromJson, toJson } from '../protocol/json.js';
import { LIMITS } from '../protocol/limits.js';
import { type Routes, ROUTES } from '../protocol/routes/index.js';
import type { Session, Sessions } from '../service/access/sessions.js';
import type { Service } from '../service/start-service.js';
import { type App, bearerOf } from './context.js';
import { addRoute } from './handlers.js';
import type { Handover } from './handover.js';
import { describeRoutes } from './openapi.js';
import { type AllowedCallers, checkOrigin } from './origin-check.js';
import { sendProblem } from './problems.js';
import { relay, type Relayed, relayedOf } from './relay.js';
import { allHandlers, type RouteWiring } from './routes/index.js';
import { addPlugins } from './routes/plugins.js';
import { addViews } from './routes/views.js';
import { endRepliesWithTokens } from './token-end.js';

export interface AppOptions extends RouteWiring {
  handover: Handover;
  allowed: AllowedCallers;
  /** The server's origin behind a proxy. */
  publicUrl: string | undefined;
  log: FastifyBaseLogger;
  version: string;
}

async function authenticate(request: FastifyRequest, sessions: Sessions, relayed?: Relayed): Promise<Session> {
  const token = bearerOf(request);
  if (token && relayed?.plugin) return sessions.asPlugin(relayed.plugin, token, request.place);
  if (token) return sessions.ofToken(token, request.place);
  const ticket = request.ws && new URLSearchParams(request.url.split('?')[1]).get('ticket');
  if (ticket) return sessions.ofTicket(ticket);
  throw new RigyardError(
    'unauthenticated',
    'Send "Authorization: Bearer TOKEN". The owner\'s token is in server.json, in the server\'s home folder.',
  );
}

/** Reads JSON whatever the stated type, since `curl -d` labels it as a form. That is safe, as no cookie authenticates. */
async function parseBody(_request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  try {
    return bytes.length === 0 ? undefined : fromJson(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    if (error instanceof RigyardError) throw error;
    // The parser quotes the text around the fault, which may be a secret.
    const why = messageOf(error).replace(/, (\.\.\.)?".*/s, '');
    throw invalid(`The body is not JSON in UTF-8: ${why.replace(/^".*/s, 'it is text without quotes')}`);
  }
}

/** The HTTP and WebSocket front. A route parses, and then asks the service. */
export async function buildApp(service: Service, options: AppOptions): Promise<App> {
  const { allowed, peers, meters, publicUrl, log, version } = options;
  const app = Fastify({
    loggerInstance: log,
    bodyLimit: LIMITS.bodyBytes,
    exposeHeadRoutes: false,
    forceCloseConnections: true,
    frameworkErrors: sendProblem,
  });

  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(({ method, url }) => {
    const route = `${method} ${url.split('?')[0]?.slice(0, 200)}`;
    throw new RigyardError('not_found', `There is no route ${route}. /openapi.json lists them.`);
  });
  app.setValidatorCompiler<z.ZodType>(({ schema }) => (input: unknown) => {
    try {
      return { value: parseInput(schema, input ?? {}) };
    } catch (error) {
      return { error: asRigyardError(error) };
    }
  });
  app.setSerializerCompiler(() => toJson);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, parseBody);

  describeRoutes(app, service.surfaces, version);
  await app.register(websocket, {
    options: { maxPayload: LIMITS.socketFrameBytes },
    // `ws` has already closed the socket, with the code that says why.
    errorHandler: () => {},
  });
  endRepliesWithTokens(app, service.sessions);
  app.decorateRequest('session');
  app.decorateRequest('caller', {
    getter(this: FastifyRequest) {
      return this.session.caller;
    },
  });
  app.decorateRequest('workspace', {
    getter(this: FastifyRequest) {
      return (this.query as { workspace?: string }).workspace ?? this.caller.workspace;
    },
  });
  app.decorateRequest('consoleUrl', {
    getter(this: FastifyRequest) {
      return relayedOf(this, peers)?.consoleUrl ?? `${publicUrl ?? `http://${this.host}`}/console/`;
    },
  });
  app.decorateRequest('place', {
    getter(this: FastifyRequest) {
      return relayedOf(this, peers)?.place ?? publicUrl ?? String(this.socket.localPort);
    },
  });
  app.addHook('onRequest', async (request, reply) => {
    // Replies hold text from guests, and share the console's origin.
    reply.headers({ 'x-content-type-options': 'nosniff', 'content-security-policy': "sandbox; default-src 'none'" });
    options.handover.admit(request, reply);
    const { config } = request.routeOptions;
    if (config.probe) return;
    const isPeer = peers.isPeer(request.socket);
    if (!isPeer) checkOrigin(request.headers, allowed);
    if (!service.sessions.pluginOf(bearerOf(request))) await options.opened;
    if (config.public || (!isPeer && (await relay(request, reply, service, peers, options.handover)))) return;
    request.session = await authenticate(request, service.sessions, relayedOf(request, peers));
  });

  app.addHook('onResponse', async ({ method, routeOptions }, { raw, elapsedTime }) => {
    meters.answered({ method, route: routeOptions.url ?? 'none', status: raw.statusCode, seconds: elapsedTime / 1000 });
  });

  const handlers = allHandlers(service, options);
  for (const name of Object.keys(ROUTES) as (keyof Routes)[])
    addRoute(app, service.sessions, name, ROUTES[name], handlers[name]);
  addViews(app, service);
  addPlugins(app, service, options);
  return app;
}
