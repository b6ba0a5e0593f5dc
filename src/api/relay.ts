import type { ClientRequest, IncomingHttpHeaders, IncomingMessage, RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Service } from '../service/start-service.js';
import { bearerOf } from './context.js';
import type { Handover } from './handover.js';

const HEADER = 'rigyard-relayed';

/** The channel between servers. */
export interface PeerAccess {
  isPeer(socket: Socket): boolean;
  /** Undefined if that host cannot be reached. `broken` words a later failure. */
  reach(
    host: string,
    options: RequestOptions,
  ): Promise<{ outgoing: ClientRequest; broken: (error: unknown) => Error } | undefined>;
}

/** What only the server that was called knows. The token goes along as it came, and is checked where it is used. */
export interface Relayed {
  place: string;
  consoleUrl: string;
  /** The plugin whose token it is. */
  plugin?: string;
}

export function relayedOf({ headers, socket }: FastifyRequest, peers: PeerAccess): Relayed | undefined {
  const text = peers.isPeer(socket) && headers[HEADER];
  return text ? JSON.parse(decodeURIComponent(String(text))) : undefined;
}

/** The other host that has what a request is about. */
async function hostFor({ routeOptions, params, query }: FastifyRequest, service: Service): Promise<string | undefined> {
  const route = routeOptions.url ?? '';
  const { id } = params as { id: string };
  const { rig } = query as { rig?: unknown };
  const { hostLocator, images } = service;
  if (route === '/v1/rigs/:id/actions') return (await hostLocator.ofRig(id, false)) ?? hostLocator.ofRescue(id);
  if (route.startsWith('/v1/rescues/:id')) return hostLocator.ofRescue(id);
  if (/^\/v1\/(rigs|replays)\/:id/.test(route)) return hostLocator.ofRig(id, /recording|replays/.test(route));
  if (route === '/v1/export' && typeof rig === 'string') return hostLocator.ofRig(rig.trim(), true);
  if (route.startsWith('/v1/checkpoints/:id')) return hostLocator.ofCheckpoint(id);
  return route === '/v1/images/tasks/:id' ? images.hostOfTask(id) : undefined;
}

function withoutHopHeaders(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const { connection: _connection, 'keep-alive': _keepAlive, expect: _expect, upgrade: _upgrade, ...rest } = headers;
  return rest;
}

function join(caller: Socket, host: Socket, { rawHeaders }: IncomingMessage, early: Buffer): void {
  const lines = rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  caller.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`);
  caller.write(early);
  host.setTimeout(0);
  // A pipeline adds several listeners for each way.
  for (const socket of [caller, host]) socket.setMaxListeners(0);
  // Each end learns of a break from its own socket.
  pipeline(caller, host, caller, () => {});
  // A caller's socket stays half open for as long as its other end likes.
  host.once('close', () => caller.destroySoon());
}

/**
 * Passes a request, or a WebSocket, to the host that has its rig, and the reply back. False if there is none, or if it
 * cannot be reached: this server then answers as far as it can from the log.
 */
export async function relay(
  request: FastifyRequest,
  reply: FastifyReply,
  service: Service,
  peers: PeerAccess,
  handover: Handover,
): Promise<boolean> {
  const host = await hostFor(request, service);
  if (host === undefined) return false;
  const { method, url: path, place, consoleUrl, raw, ws } = request;
  const relayed: Relayed = { place, consoleUrl, plugin: service.sessions.pluginOf(bearerOf(request)) };
  const upgrade = ws ? { connection: 'upgrade', upgrade: raw.headers.upgrade } : {};
  const headers = {
    ...withoutHopHeaders(raw.headers),
    ...upgrade,
    [HEADER]: encodeURIComponent(JSON.stringify(relayed)),
  };
  const reached = await peers.reach(host, { method, path, headers });
  if (!reached) return false;

  handover.relayed(reply);
  const { outgoing, broken } = reached;
  const caller = raw.socket;
  const hangUp = (): void => void outgoing.destroy();
  if (caller.destroyed) hangUp();
  reply.raw.once('close', hangUp);
  await new Promise<void>((resolve, reject) => {
    outgoing.on('error', (error) => (reply.sent ? resolve() : reject(broken(error))));
    outgoing.once('upgrade', (answer, socket, early) => {
      reply.hijack();
      reply.raw.off('close', hangUp);
      resolve(join(caller, socket, answer, early));
    });
    outgoing.once('response', (answer) => {
      if (reply.sent) return resolve(hangUp());
      reply.hijack();
      reply.raw.writeHead(answer.statusCode ?? 502, withoutHopHeaders(answer.headers));
      // A reply that breaks off there breaks off here.
      pipeline(answer, reply.raw, () => {
        // A caller that is still sending would not read its reply.
        if (!raw.readableEnded) raw.unpipe(outgoing).resume();
      });
      resolve();
    });
    if (ws) outgoing.end();
    else raw.pipe(outgoing);
  });
  return true;
}
