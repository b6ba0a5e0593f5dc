import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { RigyardError } from '../../protocol/errors.js';
import { createMcpServer, type ToolOptions } from './mcp-server.js';
import type { Yard } from './yard.js';

const SESSION_HEADER = 'mcp-session-id';
const envelope = z.object({
  id: z.unknown().optional(),
  method: z.string(),
  params: z.object({ requestId: z.unknown().optional() }).optional(),
});

/**
 * Each request stands alone: its token and conversation say all. But a client of a revision before 2026 cancels a call
 * in a request of its own, so it gets a session id, which serves only to tell its calls from another client's.
 */
export class McpOverHttp {
  private readonly running = new Map<string, AbortController>();
  private readonly options: ToolOptions;

  constructor(options: ToolOptions) {
    this.options = options;
  }

  async serve(yard: Yard, { raw, body, caller, headers }: FastifyRequest, response: ServerResponse): Promise<void> {
    const message = envelope.safeParse(body).data;
    const session = headers[SESSION_HEADER];
    const keyOf = (id: unknown): string => JSON.stringify([caller.id, session, id]);
    const cancel = new AbortController();

    if (message?.method === 'initialize') response.setHeader(SESSION_HEADER, randomUUID());
    if (session && message?.method === 'notifications/cancelled') {
      const reason = new RigyardError('cancelled', 'The call was cancelled.');
      this.running.get(keyOf(message.params?.requestId))?.abort(reason);
    }
    if (session && message?.method === 'tools/call') {
      this.running.set(keyOf(message.id), cancel);
      response.once('close', () => this.running.delete(keyOf(message.id)));
    }
    const handler = createMcpHandler(() => createMcpServer({ ...this.options, signal: cancel.signal }, () => yard));
    await toNodeHandler(handler)(raw, response, body);
  }
}
