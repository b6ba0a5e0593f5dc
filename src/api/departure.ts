import type { FastifyReply, FastifyRequest } from 'fastify';
import { RigyardError } from '../protocol/errors.js';

const HEADERS = { connection: 'close', 'retry-after': '0' };

/** Sends callers on to the next server, once this one makes way for it. */
export class Departure {
  private readonly reads = new Set<FastifyReply>();
  private begun = false;

  static refusal(): RigyardError {
    return new RigyardError('reloading', 'The server is being reloaded. Send the request again.');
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
      reply.raw
        .writeHead(problem.status, { ...HEADERS, 'content-type': 'application/problem+json' })
        .end(JSON.stringify(problem));
    }
  }
}
