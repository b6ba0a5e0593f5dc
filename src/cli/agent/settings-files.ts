import JSON5 from 'json5';
import { parse, stringify } from 'smol-toml';
import type { AgentFile } from '../../plugin/coding-agent.js';

/** Keys whose values may hold a credential. An MCP server often has one among its arguments, or in its address. */
const CREDENTIAL_KEY =
  /^(env|environment|mcp_?servers)$|headers|api_?key|token$|secret|passw|credential|^authorization$/i;

const isToml = (path: string): boolean => path.endsWith('.toml');

export function textOf(path: string, file: AgentFile): string {
  if (typeof file === 'string') return file;
  return `${isToml(path) ? stringify(file) : JSON.stringify(file, null, 2)}\n`;
}

function without(value: unknown, isLeftOut: (key: string) => boolean): unknown {
  if (Array.isArray(value)) return value.map((each) => without(each, isLeftOut));
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  const kept = Object.entries(value).filter(([key]) => !isLeftOut(key));
  return Object.fromEntries(kept.map(([key, each]) => [key, without(each, isLeftOut)]));
}

/** The settings without credentials, comments and the keys `hostOnly`, at any depth. It throws if they cannot be parsed. */
export function withoutCredentials(path: string, text: string, hostOnly: readonly string[]): string {
  const settings: unknown = isToml(path) ? parse(text) : JSON5.parse(text);
  const kept = without(settings, (key) => CREDENTIAL_KEY.test(key) || hostOnly.includes(key));
  return textOf(path, kept as Record<string, unknown>);
}
