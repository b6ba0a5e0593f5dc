import { z } from 'zod';
import type { ReportKind } from '../../protocol/agents.js';
import { fromJson } from '../../protocol/json.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Body } from '../relay/exchange.js';

/** A secret that starts in the part which the log keeps must be whole when it is masked. */
const READ_CHARS = LIMITS.reportChars + LIMITS.secretChars;
const MAX_TOOL_CHARS = 100;
/** What a tool call is mainly about, in the spellings of the agents' own tools. */
const MAIN_FIELDS = ['command', 'cmd', 'file_path', 'filePath', 'url', 'pattern', 'query'];

const hookInput = z.object({
  prompt: z.string().catch(''),
  tool_name: z.string().catch('a tool'),
  tool_input: z.unknown().optional(),
});

function hookInputOf(text: string): z.output<typeof hookInput> {
  try {
    return hookInput.parse(fromJson(text));
  } catch {
    return hookInput.parse({});
  }
}

function describeInput(input: unknown): string {
  if (typeof input !== 'object' || input === null) return typeof input === 'string' ? input : '';
  const rank = (name: string): number => (MAIN_FIELDS.includes(name) ? MAIN_FIELDS.indexOf(name) : MAIN_FIELDS.length);
  return Object.entries(input)
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([name, value], index) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      return index === 0 && MAIN_FIELDS.includes(name) ? text : `${name}=${text}`;
    })
    .join(' ');
}

/** Takes what the log keeps from the JSON that an agent gives its hook. A report that cannot be read still counts. */
export async function readReport(kind: ReportKind, body: Body): Promise<{ tool?: string; text: string }> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const bytes of body) if ((size += bytes.length) <= LIMITS.reportBytes) parts.push(bytes);
  const { prompt, tool_name, tool_input } = hookInputOf(Buffer.concat(parts).toString());
  if (kind !== 'tool') return { text: kind === 'prompt' ? prompt.slice(0, READ_CHARS) : '' };
  return {
    tool: tool_name.slice(0, MAX_TOOL_CHARS).toWellFormed(),
    text: describeInput(tool_input).slice(0, READ_CHARS),
  };
}
