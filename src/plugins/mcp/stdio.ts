import { once } from 'node:events';
import { finished } from 'node:stream/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { type Cli, LIMITS, messageOf } from '../../plugin/index.js';
import { type Catalogue, catalogueOf, withoutEnclosure } from './catalogue.js';
import { type Launch, LaunchedYard } from './launched-yard.js';
import { createMcpServer } from './mcp-server.js';

/** Serves MCP until the client leaves. It answers at once, with this home's tools: the server is found, or started, meanwhile. */
export async function serveMcpOnStdio(launch: Launch, cli: Cli): Promise<void> {
  const interrupted = once(cli.interruption(), 'abort');
  let known: Catalogue = JSON.parse(JSON.stringify(catalogueOf(await cli.surfaces(), false)));
  let server: Server | undefined;
  const yard = new LaunchedYard(launch, cli, (latest) => {
    if (isDeepStrictEqual(latest, known)) return;
    known = latest;
    // A client that has not begun, or has gone, needs no telling.
    server?.sendToolListChanged().catch(() => {});
  });
  async function catalogue(tool?: string): Promise<Catalogue> {
    // It may be one that only the server has.
    if (tool && !known.tools.some(({ name }) => name === tool)) await Promise.allSettled([yard.reach()]);
    return launch.backend?.trim().toLowerCase() === 'native' ? withoutEnclosure(known) : known;
  }
  const options = { catalogue, version: cli.version, changes: true };
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.actionBodyBytes });
  const handle = serveStdio(() => (server = createMcpServer(options, (client) => yard.yardFor(client))), { transport });
  yard.warmUp();
  await Promise.race([Promise.allSettled([finished(process.stdin)]), interrupted]);
  await handle.close();
  await yard.leave().catch((error: unknown) => cli.remark(messageOf(error)));
}
