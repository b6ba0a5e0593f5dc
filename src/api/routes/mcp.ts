import type { FastifyRequest } from 'fastify';
import { forkRequest } from '../../protocol/checkpoints.js';
import { parseInput } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { answerRequest, askRequest, openRequest } from '../../protocol/requests.js';
import type { RigInfo, RigStatus } from '../../protocol/rig.js';
import type { Service } from '../../service/service.js';
import { type App, watchUrl, withWatchUrl } from '../context.js';
import type { McpOverHttp } from '../mcp/http.js';
import type { Yard } from '../mcp/yard.js';

function yardOf({ opener, rigs, asks, forks, checkpoints }: Service, call: FastifyRequest): Yard {
  const { caller, headers } = call;
  const shown = (rig: RigStatus): RigInfo => withWatchUrl(call, rig);
  const named = String(headers['rigyard-conversation'] ?? '').trim() || undefined;
  return {
    conversation: async (argument) => caller.conversation ?? named ?? argument ?? caller.name,
    open: (request) => opener.open(caller, parseInput(openRequest, request)).then(shown),
    changed: ({ id, version }, signal) => rigs.changed(caller, id, version, signal).then(shown),
    act: (id, request, signal) => rigs.act(caller, id, request, { signal, watchUrl: watchUrl(call, id) }),
    ask: (id, request) => asks.open(caller, id, parseInput(askRequest, request)),
    askInfo: (id, ask, signal) => asks.get(caller, id, ask, signal),
    hasPerson: async () => caller.kind === 'person',
    answer: (id, ask, answer) => asks.answer(caller, id, ask, parseInput(answerRequest, { answer }).answer),
    fork: (id, request, signal) => forks.fork(caller, id, parseInput(forkRequest, request), { signal }),
    checkpoint: (id, name, signal) => forks.checkpoint(caller, id, name, { signal }),
    rewind: (id, checkpoint, signal) => forks.rewind(caller, id, checkpoint, { signal }),
    checkpoints: async () => (await checkpoints.list(caller)).filter(({ workspace }) => workspace === caller.workspace),
    openCheckpoint: (id, signal) => checkpoints.open(caller, id, {}, { signal }).then(shown),
    removeCheckpoint: (id) => checkpoints.remove(caller, id),
    list: async () => (await rigs.list(caller)).filter(({ workspace }) => workspace === caller.workspace).map(shown),
    close: (id) => rigs.close(caller, id).then(shown),
  };
}

export function mcpRoute(app: App, service: Service, version: string): void {
  let mcp: McpOverHttp | undefined;
  app.route({
    method: ['GET', 'POST', 'DELETE'],
    url: '/mcp',
    bodyLimit: LIMITS.actionBodyBytes,
    schema: {
      tags: ['mcp'],
      summary: 'MCP over Streamable HTTP',
      description:
        "The conversation is the token's, else the `Rigyard-Conversation` header, else the tool's `conversation` " +
        "argument, else the token's name.",
    },
    async handler(request, reply) {
      // Most servers never get such a request, and need not load the SDK.
      const { McpOverHttp } = await import('../mcp/http.js');
      mcp ??= new McpOverHttp({ surfaces: service.surfaces, version, takesConversation: true });
      reply.hijack();
      await mcp.serve(yardOf(service, request), request, reply.raw);
    },
  });
}
