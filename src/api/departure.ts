import type { Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { RigyardError } from '../protocol/errors.js';

const HEADERS = { connection: 'close', 'retry-after': '0', 'content-type': 'application/problem+json' };
/** Longer than the SDK waits before it tries again. */
const QUIET_MS = 150;
const MAX_ROUNDS = 12;

/** Sends callers on to the next server, once this one makes way for it. */
export class Departure {
  private readonly reads = new Set<FastifyReply>();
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

  admit({ method, ws }: FastifyRequest, reply: FastifyReply): void {
    if (this.begun) {
      this.refused++;
      reply.headers(HEADERS);
      throw Departure.refusal();
    }
    if (method !== 'GET' || ws) return;
    this.reads.add(reply);
    reply.raw.once('close', () => this.reads.delete(reply));
  }

  /** A read may be a long poll, and can be sent again. */
  begin(): void {
    this.begun = true;
    const problem = Departure.refusal().toProblem();
    for (const reply of this.reads) {
      if (reply.sent || reply.raw.headersSent) continue;
      reply.hijack();
      reply.raw.writeHead(problem.status, HEADERS).end(JSON.stringify(problem));
    }
  }

  /** A request may be on its way on any idle connection. So each is answered before it closes, and its caller knows to try again. */
  async end(): Promise<void> {
    // Busy callers use up their connections by themselves.
    for (let [round, seen] = [0, -1]; this.refused > seen && round < MAX_ROUNDS; round++) {
      seen = this.refused;
      await sleep(QUIET_MS);
    }
    const body = JSON.stringify(Departure.refusal().toProblem());
    const headers = Object.entries({ ...HEADERS, 'content-length': Buffer.byteLength(body) }).map(
      ([name, value]) => `${name}: ${value}`,
    );
    for (const socket of this.idle)
      if (socket.writable) socket.end(['HTTP/1.1 503 Service Unavailable', ...headers, '', body].join('\r\n'));
    for (let round = 0; this.idle.size > 0 && round < MAX_ROUNDS / 4; round++) await sleep(QUIET_MS / 2);
  }
}
