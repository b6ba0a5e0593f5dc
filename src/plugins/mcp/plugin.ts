import { definePlugin, defineRoute, LIMITS, z } from '../../plugin/index.js';
import { type Catalogue, catalogueOf, checkAction } from './catalogue.js';
import { mcpCommand } from './command.js';
import type { McpOverHttp } from './http.js';

export default definePlugin({
  name: 'mcp',
  description: 'MCP for agents, over HTTP and on stdio',
  provide({ server }) {
    let overHttp: McpOverHttp | undefined;
    let forStdio: Catalogue | undefined;
    return {
      commands: { mcp: mcpCommand },
      fronts: [
        {
          path: '/mcp',
          summary: 'MCP over Streamable HTTP',
          description:
            "The conversation is the token's, else the `Rigyard-Conversation` header, else the tool's `conversation` " +
            "argument, else the token's name.",
          bodyLimit: LIMITS.actionBodyBytes,
          async serve(...request) {
            // Most servers never get such a request, and need not load the SDK.
            const { McpOverHttp } = await import('./http.js');
            await (overHttp ??= new McpOverHttp(server.surfaces(), server.version())).serve(...request);
          },
        },
      ],
      routes: [
        {
          method: 'GET',
          path: '/tools',
          summary: 'The tools that `rigyard mcp` offers for this server',
          handle: () => (forStdio ??= catalogueOf(server.surfaces(), false)),
        },
        defineRoute({
          method: 'POST',
          path: '/check',
          summary: 'Check an action before a rig is opened for it',
          role: 'viewer',
          input: z.object({ surface: z.string(), request: z.unknown() }),
          bodyLimit: LIMITS.actionBodyBytes,
          handle: ({ surface, request }) => ({ action: checkAction(server.surfaces(), surface, request) }),
        }),
      ],
    };
  },
});
