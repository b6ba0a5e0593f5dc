import swagger from '@fastify/swagger';
import websocket from '@fastify/websocket';
import Fastify, { type FastifyBaseLogger, type FastifyRequest } from 'fastify';
import { jsonSchemaTransform, type ZodTypeProvider } from 'fastify-type-provider-zod';
import type { z } from 'zod';
import { asRigyardError, messageOf, parseInput, RigyardError } from '../protocol/errors.js';
import { fromJson, toJson } from '../protocol/json.js';
import { LIMITS } from '../protocol/limits.js';
import type { Service } from '../service/service.js';
import type { Session, Sessions } from '../service/access/sessions.js';
import { type App, bearerOf } from './context.js';
import type { Departure } from './departure.js';
import { type Audience, checkOrigin } from './origin-check.js';
import { problemSchema, sendProblem } from './problems.js';
import { type PeerAccess, relay, type Relayed, relayedOf } from './relay.js';
import { actionRoutes } from './routes/actions.js';
import { adminRoutes } from './routes/admin.js';
import { askRoutes } from './routes/asks.js';
import { auditRoutes } from './routes/audit.js';
import { consoleRoutes } from './routes/console.js';
import { credentialRoutes } from './routes/credentials.js';
import { egressRoutes } from './routes/egress.js';
import { exportRoute } from './routes/export.js';
import { fileRoutes } from './routes/files.js';
import { checkpointRoutes, forkRoutes } from './routes/forks.js';
import { historyRoutes } from './routes/history.js';
import { hostRoutes } from './routes/hosts.js';
import { imageRoutes, importRoute } from './routes/images.js';
import { type Meters, monitoringRoutes } from './routes/monitoring.js';
import { type PluginWiring, pluginRoutes } from './routes/plugins.js';
import { portRoutes } from './routes/ports.js';
import { recordingRoutes } from './routes/recordings.js';
import { rescueRoutes } from './routes/rescues.js';
import { rigRoutes } from './routes/rigs.js';
import { signInRoutes } from './routes/sign-ins.js';
import { tokenRoutes } from './routes/tokens.js';
import { viewRoutes } from './routes/views.js';
import { endRepliesWithTokens } from './token-end.js';

const ROUTES = [
  rigRoutes,
  actionRoutes,
  fileRoutes,
  viewRoutes,
  egressRoutes,
  askRoutes,
  portRoutes,
  credentialRoutes,
  historyRoutes,
  auditRoutes,
  recordingRoutes,
  tokenRoutes,
  signInRoutes,
  adminRoutes,
  forkRoutes,
  checkpointRoutes,
  rescueRoutes,
  imageRoutes,
  importRoute,
  hostRoutes,
];

export interface AppOptions extends PluginWiring {
  departure: Departure;
  peers: PeerAccess;
  meters: Meters;
  /** Until it resolves, only plugins are answered. */
  opened: Promise<void>;
  audience: Audience;
  /** The server's origin behind a proxy. */
  publicUrl: string | undefined;
  /** The built console. */
  consoleFolder: string;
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
    'Send "Authorization: Bearer TOKEN". The owner\'s token is in server.json, in the home.',
  );
}

/** Whatever its stated type: `curl -d` calls JSON a form, and no cookie makes a form dangerous here. */
async function parseBody(_request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  try {
    return bytes.length === 0 ? undefined : fromJson(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    if (error instanceof RigyardError) throw error;
    // The parser quotes the text around the fault, which may be a secret.
    const why = messageOf(error).replace(/, (\.\.\.)?".*/s, '');
    throw new RigyardError('invalid', `The body is not JSON in UTF-8: ${why.replace(/^".*/s, 'it is a bare word')}`);
  }
}

function describeRoutes(app: App, version: string): void {
  app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Rigyard', version },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform: ({ schema, ...route }) => {
      const failure = { description: 'An error', content: { 'application/problem+json': { schema: problemSchema } } };
      const response = { ...(schema?.response as object | undefined), default: failure };
      return jsonSchemaTransform({ ...route, schema: { ...schema, response } });
    },
  });
}

/** The HTTP and WebSocket front. A route parses, and then asks the service. */
export async function buildApp(service: Service, options: AppOptions): Promise<App> {
  const { audience, peers, publicUrl, consoleFolder, log, version } = options;
  const app = Fastify({
    loggerInstance: log,
    bodyLimit: LIMITS.bodyBytes,
    exposeHeadRoutes: false,
    forceCloseConnections: true,
    frameworkErrors: sendProblem,
  }).withTypeProvider<ZodTypeProvider>();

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

  describeRoutes(app, version);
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
    options.departure.admit(request, reply);
    const { config } = request.routeOptions;
    if (config.probe) return;
    const isPeer = peers.isPeer(request.socket);
    if (!isPeer) checkOrigin(request.headers, audience);
    if (!service.sessions.pluginOf(bearerOf(request))) await options.opened;
    if (config.public || (!isPeer && (await relay(request, reply, service, peers, options.departure)))) return;
    request.session = await authenticate(request, service.sessions, relayedOf(request, peers));
  });

  monitoringRoutes(app, service, options.meters, options.opened);
  app.post<{ Params: { name: string } }>(
    '/peer/:name',
    { config: { public: true }, schema: { hide: true } },
    async (request, reply) =>
      peers.isPeer(request.socket) ? service.calls.answer(request.params.name, request.body) : reply.callNotFound(),
  );
  app.get('/openapi.json', { config: { public: true }, schema: { hide: true } }, async () => app.swagger());
  for (const routes of ROUTES) {
    app.register(async (scope) => routes(scope.withTypeProvider<ZodTypeProvider>(), service));
  }
  exportRoute(app, service, consoleFolder);
  consoleRoutes(app, consoleFolder);
  pluginRoutes(app, service, options);
  return app;
}
