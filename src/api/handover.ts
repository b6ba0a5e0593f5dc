import type { Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { RigyardError } from '../protocol/errors.js';

const HEADERS = { connection: 'close', 'retry-after': '0', 'content-type': 'application/problem+json' };
/** Longer than the SDK waits before it tries again. */
const QUIET_MS = 150;
const MAX_ROUNDS = 12;

/**
 * What becomes of a call at a reload. A `read` is sent again, and a `view` opened again. One that `follows` its action,
 * or is relayed, stays open. So does a `plugin`'s, while that has work under way. Any `other` has to end in time.
 */
type Kind = 'read' | 'view' | 'follows' | 'plugin' | 'other';

function kindOf({ method, ws, routeOptions }: FastifyRequest): Kind {
  const { atReload } = routeOptions.config;
  if (atReload === 'follows') return atReload;
  if (ws) return 'view';
  return method === 'GET' ? 'read' : (atReload ?? 'other');
}

function answer(reply: FastifyReply, error: RigyardError): void {
  if (reply.sent || reply.raw.headersSent) return;
  const problem = error.toProblem();
  reply.hijack();
  reply.raw.writeHead(problem.status, HEADERS).end(JSON.stringify(problem));
}

/** Sends callers on to the next server, once this one makes way for it. */
export class Handover {
  /** The requests and WebSockets that are open. */
  private readonly calls = new Map<FastifyReply, Kind>();
  private readonly idle = new Set<Duplex>();
  private begun = false;
  private refused = 0;

  static refusal(): RigyardError {
    return new RigyardError('reloading', 'The server is being reloaded. Send the request again.');
  }

  watch(server: Server): void {
    server.on('connection', (socket) => this.idle.add(socket.once('close', () => this.idle.delete(socket))));
    server.on('upgrade', (_request, socket) => this.idle.delete(socket));
    // Another server's tunnel arrives as a connection of its own.
    if (server.listenerCount('connect') > 0) server.on('connect', (_request, socket) => this.idle.delete(socket));
    server.on('request', ({ socket }, response) => {
      this.idle.delete(socket);
      response.once('finish', () => socket.destroyed || this.idle.add(socket));
    });
  }

  admit(request: FastifyRequest, reply: FastifyReply): void {
    if (this.begun) {
      this.refused++;
      reply.headers(HEADERS);
      throw Handover.refusal();
    }
    this.calls.set(reply, kindOf(request));
    (request.ws ? request.raw.socket : reply.raw).once('close', () => this.calls.delete(reply));
  }

  /** Another host answers it, so it needs nothing of this server but its process. */
  relayed(reply: FastifyReply): void {
    const kind = this.calls.get(reply);
    if (kind && kind !== 'read') this.calls.set(reply, 'follows');
  }

  /** Whether a call of one of those kinds is open. */
  has(...kinds: Kind[]): boolean {
    return [...this.calls.values()].some((kind) => kinds.includes(kind));
  }

  /** Gives a function that tells how many of the calls of that kind that are open now still are. */
  countDown(kind: Kind): () => number {
    const open = [...this.calls.keys()];
    return () => open.filter((reply) => this.calls.get(reply) === kind).length;
  }

  /** A read may be a long poll, and can be sent again. */
  begin(): void {
    this.begun = true;
    for (const [reply, kind] of this.calls) {
      // Its caller's next request then reaches the next server.
      reply.raw.shouldKeepAlive = false;
      if (kind === 'read') answer(reply, Handover.refusal());
    }
  }

  /** Tells the callers of those kinds of request, which have begun, that they will not learn the outcome. */
  giveUp(...kinds: Kind[]): void {
    const detail =
      'The server was reloaded before this request had ended. It may have been done, so check before you send it again.';
    for (const [reply, kind] of this.calls)
      if (kinds.includes(kind)) answer(reply, new RigyardError('unavailable', detail));
  }

  /** A request may be on its way on any idle connection. So each is answered before it closes, and its caller knows to try again. */
  async end(): Promise<void> {
    // Busy callers use up their connections by themselves.
    for (let round = 0, seen = -1; this.refused > seen && round < MAX_ROUNDS; round++) {
      seen = this.refused;
      await sleep(QUIET_MS);
    }
    const body = JSON.stringify(Handover.refusal().toProblem());
    const headers = Object.entries({ ...HEADERS, 'content-length': Buffer.byteLength(body) }).map(
      ([name, value]) => `${name}: ${value}`,
    );
    for (const socket of this.idle)
      if (socket.writable) socket.end(['HTTP/1.1 503 Service Unavailable', ...headers, '', body].join('\r\n'));
    for (let round = 0; this.idle.size > 0 && round < MAX_ROUNDS / 4; round++) await sleep(QUIET_MS / 2);
  }
}
