import type { ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import type { FastifyRequest } from 'fastify';
import { createMcpServer, type ToolOptions } from './mcp-server.js';
import type { Yard } from './yard.js';

/** Answers one request. Nothing is kept between requests: the token and the conversation say all. */
export async function serveOverHttp(
  options: ToolOptions,
  yard: Yard,
  request: FastifyRequest,
  response: ServerResponse,
): Promise<void> {
  const handler = createMcpHandler(() => createMcpServer(options, () => yard));
  await toNodeHandler(handler)(request.raw, response, request.body);
}
