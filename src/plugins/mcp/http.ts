import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { type Call, RigyardError, type Surface } from '../../plugin/index.js';
import { catalogueOf, checkAction } from './catalogue.js';
import { catalogueInside, yardInside } from './inside.js';
import { createMcpServer, type ToolOptions } from './mcp-server.js';
import { throughSdk, type Yard } from './yard.js';

const SESSION_HEADER = 'mcp-session-id';
const envelope = z.object({
  id: z.unknown().optional(),
  method: z.string(),
  params: z.object({ requestId: z.unknown().optional() }).optional(),
});

/** Two people's agents of one name do not share a conversation. */
function ownConversation({ name, person, shares_name }: Call['caller']): string {
  return shares_name ? `${name} (agent of ${person})`.slice(0, 200) : name;
}

function yardOf({ caller, yard }: Call, conversation: string | undefined, surfaces: readonly Surface[]): Yard {
  // The owner sees all workspaces, and their tools act in their own.
  const isOwn = ({ workspace }: { workspace: string }): boolean => workspace === caller.workspace;
  return {
    ...throughSdk((work) => work(yard)),
    conversation: async (argument) => caller.conversation ?? conversation ?? argument ?? ownConversation(caller),
    check: async (surface, request) => checkAction(surfaces, surface, request),
    hasPerson: async () => caller.kind === 'person',
    checkpoints: async () => (await yard.checkpoints()).filter(isOwn),
    rescues: async () => (await yard.rescues()).filter(isOwn),
    list: async () => (await yard.rigs()).filter(isOwn),
  };
}

/**
 * Each request stands alone: its token and conversation say all. But a client of a revision before 2026 cancels a call
 * in a request of its own, so it gets a session id, which serves only to tell its calls from another client's.
 */
export class McpOverHttp {
  private readonly running = new Map<string, AbortController>();
  private readonly options: ToolOptions;
  private readonly optionsInside: ToolOptions;

  constructor(
    private readonly surfaces: readonly Surface[],
    version: string,
  ) {
    const catalogue = catalogueOf(surfaces, true);
    this.options = { catalogue: () => catalogue, version };
    const inside = catalogueInside(surfaces);
    this.optionsInside = { catalogue: () => inside, version };
  }

  async serve(raw: IncomingMessage, response: ServerResponse, call: Call & { body: unknown }): Promise<void> {
    const { body, caller } = call;
    const { headers } = raw;
    const own = yardOf(call, String(headers['rigyard-conversation'] ?? '').trim() || undefined, this.surfaces);
    const yard = caller.inside ? yardInside(own, caller.inside) : own;
    const options = caller.inside ? this.optionsInside : this.options;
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
    const handler = createMcpHandler(() => createMcpServer({ ...options, signal: cancel.signal }, () => yard));
    await toNodeHandler(handler)(raw, response, body);
  }
}
