import type { Tool } from '@modelcontextprotocol/server';
import { parseAction, RigyardError, type Surface } from '../../plugin/index.js';
import { addressOf, listTools, UNENCLOSED } from './tool-schemas.js';

export interface SurfaceTool {
  name: string;
  tool: string;
  devices: boolean;
  /** The default one. */
  engine: string | null;
  /** The arguments that choose the rig. */
  choosers: string[];
}

/** A server's tools, as JSON. `rigyard mcp` may run on a host that lacks that server's plugins. */
export interface Catalogue {
  tools: Tool[];
  surfaces: SurfaceTool[];
}

/** With `takesConversation`, the tools have a `conversation` argument. */
export function catalogueOf(surfaces: readonly Surface[], takesConversation: boolean): Catalogue {
  return {
    tools: listTools(surfaces, takesConversation),
    surfaces: surfaces.map((surface) => ({
      name: surface.name,
      tool: surface.tool.name,
      devices: surface.devices !== undefined,
      engine: surface.engines?.[0] ?? null,
      choosers: Object.keys(addressOf(surface)),
    })),
  };
}

/** The same, for an agent whose rigs are shells on the host. */
export function withoutEnclosure({ tools, surfaces }: Catalogue): Catalogue {
  const acts = ({ name }: Tool): boolean => surfaces.some(({ tool }) => tool === name);
  return { surfaces, tools: tools.map((tool) => (acts(tool) ? { ...tool, annotations: UNENCLOSED } : tool)) };
}

/** Gives the action's name, or throws what is wrong with the request. */
export function checkAction(surfaces: readonly Surface[], name: string, request: unknown): string {
  const surface = surfaces.find((each) => each.name === name);
  if (!surface) throw new RigyardError('invalid', 'surface: this server has none of that name.');
  return parseAction(surface, request, false).name;
}
