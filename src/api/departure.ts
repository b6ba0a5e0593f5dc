import type { Server } from 'node:http';
import type { Duplex } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { RigyardError } from '../protocol/errors.js';

const HEADERS = { connection: 'close', 'retry-after': '0', 'content-type': 'application/problem+json' };

/** Sends callers on to the next server, once this one makes way for it. */
export class Departure {
  private readonly reads = new Set<FastifyReply>();
  private readonly idle = new Set<Duplex>();
  private begun = false;

  static refusal(): RigyardError {
    return new RigyardError('reloading', 'The server is being reloaded. Send the request again.');
  }

  watch(server: Server): void {
    server.on('connection', (socket) => this.idle.add(socket.once('close', () => this.idle.delete(socket))));
    server.on('upgrade', (_request, socket) => this.idle.delete(socket));
    server.on('request', ({ socket }, response) => {
      this.idle.delete(socket);
      response.once('finish', () => socket.destroyed || this.idle.add(socket));
    });
  }

  admit({ method, ws }: FastifyRequest, reply: FastifyReply): void {
    if (this.begun) {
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
  end(): void {
    const body = JSON.stringify(Departure.refusal().toProblem());
    const headers = Object.entries({ ...HEADERS, 'content-length': Buffer.byteLength(body) }).map(
      ([name, value]) => `${name}: ${value}`,
    );
    for (const socket of this.idle)
      if (socket.writable) socket.end(['HTTP/1.1 503 Service Unavailable', ...headers, '', body].join('\r\n'));
  }
}
