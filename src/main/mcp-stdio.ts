import { finished } from 'node:stream/promises';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { createMcpServer } from '../api/mcp/mcp-server.js';
import { messageOf } from '../protocol/errors.js';
import { LIMITS } from '../protocol/limits.js';
import { type Launch, LaunchedYard } from './launched-yard.js';
import { stopSignal } from './stop-signal.js';
import { SURFACES } from './surfaces.js';
import { VERSION } from './version.js';

/** Serves MCP until the client leaves. It answers at once: the server is found, or started, meanwhile. */
export async function serveMcpOnStdio(launch: Launch): Promise<void> {
  const yard = new LaunchedYard(launch);
  const options = { surfaces: SURFACES, version: VERSION, takesConversation: false };
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.actionBodyBytes });
  const handle = serveStdio(() => createMcpServer(options, (client) => yard.yardFor(client)), { transport });
  yard.warmUp();
  await Promise.race([Promise.allSettled([finished(process.stdin)]), stopSignal()]);
  await handle.close();
  await yard.leave().catch((error: unknown) => launch.warn(messageOf(error)));
}
