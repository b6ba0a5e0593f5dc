import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type InputRequiredResult,
  inputResponse,
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from '@modelcontextprotocol/server';
import { AbortScope, asRigyardError, modelText, z } from '../../plugin/index.js';
import { askPerson } from './ask-tool.js';
import type { Catalogue } from './catalogue.js';
import { forkRig } from './fork-tool.js';
import { type Call, closeRig, listRigs, useSurface } from './tool-calls.js';
import type { Yard } from './yard.js';

/** A client may restart its timeout on progress, so a long call repeats its last. */
const PROGRESS_EVERY_MS = 10_000;

/** Since 2026 a client names itself in each request; before, once at the start. */
const namedClient = z.object({ [CLIENT_INFO_META_KEY]: z.object({ name: z.string() }) });

const capableClient = z.object({ [CLIENT_CAPABILITIES_META_KEY]: z.looseObject({}) });
/** An empty `elicitation` stands for forms. */
const takesForms = z.object({ elicitation: z.union([z.strictObject({}), z.object({ form: z.looseObject({}) })]) });
/** The first revision whose forms have a field of several choices. */
const LISTS_SINCE = '2025-11-25';

export interface ToolOptions {
  /** `tool` is the one that is being called. */
  catalogue: (tool?: string) => Catalogue | Promise<Catalogue>;
  version: string;
  /** Whether the client will be told when the tools change. */
  changes?: boolean;
  bootWaitMs?: number;
  /** Cancels its calls. */
  signal?: AbortSignal;
}

function failure(error: unknown): CallToolResult {
  const { code, message, guestText = '' } = asRigyardError(error);
  const text = modelText([`${code}: ${message}`], [{ label: 'error', text: guestText }]);
  return { isError: true, content: [{ type: 'text', text }] };
}

type Handler = (call: Call) => Promise<string | CallToolResult | InputRequiredResult>;

function toolsOf({ surfaces, tools }: Catalogue): Map<string, Handler> {
  const all: (readonly [string, Handler])[] = [
    ...surfaces.map((surface) => [surface.tool, (call: Call) => useSurface(surface, call)] as const),
    ['rig_list', listRigs],
    ['rig_close', closeRig],
    ['rig_fork', forkRig],
    ['rig_ask', (call) => askPerson(surfaces, call)],
  ];
  return new Map(all.filter(([name]) => tools.some((tool) => tool.name === name)));
}

/** `yardFor` gets the name by which the client calls itself. */
export function createMcpServer(options: ToolOptions, yardFor: (client: string | undefined) => Yard): Server {
  const { catalogue, version, bootWaitMs } = options;
  const server = new Server(
    { name: 'rigyard', version },
    { capabilities: { tools: { listChanged: options.changes } } },
  );
  server.setRequestHandler('tools/list', async () => ({ tools: (await catalogue()).tools }));

  server.setRequestHandler(
    'tools/call',
    async ({ params }, { mcpReq }): Promise<CallToolResult | InputRequiredResult> => {
      const tool = toolsOf(await catalogue(params.name)).get(params.name);
      if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${params.name}.`);

      const progressToken = mcpReq._meta?.progressToken;
      const last = { progress: 0, message: 'starting' };
      const progress = (message: string = last.message): void => {
        if (progressToken === undefined) return;
        Object.assign(last, { progress: last.progress + 1, message });
        // A client that has gone needs no progress.
        mcpReq.notify({ method: 'notifications/progress', params: { progressToken, ...last } }).catch(() => {});
      };
      using scope = new AbortScope(mcpReq.signal, options.signal);
      const heartbeat = setInterval(progress, PROGRESS_EVERY_MS);
      try {
        const input = Object.fromEntries(Object.entries(params.arguments ?? {}).filter(([, value]) => value !== null));
        const yard = yardFor(
          (namedClient.safeParse(mcpReq.envelope).data?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion())?.name,
        );
        const capabilities =
          capableClient.safeParse(mcpReq.envelope).data?.[CLIENT_CAPABILITIES_META_KEY] ??
          server.getClientCapabilities();
        const replyTo = (key: string): ReturnType<typeof inputResponse> => inputResponse(mcpReq.inputResponses, key);
        const takesLists = (server.getNegotiatedProtocolVersion() ?? LISTS_SINCE) >= LISTS_SINCE;
        const elicitation = takesForms.safeParse(capabilities).success
          ? { resumes: mcpReq.requestState<string>(), replyTo, takesLists }
          : undefined;
        const text = await tool({ yard, input, signal: scope.signal, progress, bootWaitMs, elicitation });
        return typeof text === 'string' ? { content: [{ type: 'text', text }] } : text;
      } catch (error) {
        return failure(error);
      } finally {
        clearInterval(heartbeat);
      }
    },
  );
  return server;
}
