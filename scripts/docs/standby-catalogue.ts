import { SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server';
import { builtInSurfaces } from '../../src/plugin-host/loading/built-ins.js';
import { listTools } from '../../src/plugins/mcp/tool-schemas.js';

export const STANDBY_CATALOGUE = 'scripts/mcp-standby/catalogue.json';

/** What a checkout tells an MCP client before it has been built. Some clients never ask for the tools again. */
export async function standbyCatalogue(): Promise<string> {
  const catalogue = { protocolVersions: SUPPORTED_PROTOCOL_VERSIONS, tools: listTools(await builtInSurfaces(), false) };
  return `${JSON.stringify(catalogue, null, 1)}\n`;
}
