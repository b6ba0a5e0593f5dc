import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { CLI } from './home.js';

export async function connect(transport, mode = 'legacy') {
  const client = new Client({ name: 'Test Client', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name, args = {}, options = {}) => {
    const { content, isError = false } = await client.callTool(
      { name, arguments: args },
      { timeout: 240_000, ...options },
    );
    return { text: content[0].text, isError };
  };
  return { client, call, exec: (command, more = {}) => call('terminal_use', { action: 'exec', command, ...more }) };
}

export function overStdio(home, { args = [], cwd = '/', env = {}, mode = 'legacy' } = {}) {
  return connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp', ...args],
      cwd,
      env: { ...home.env, ...env },
    }),
    mode,
  );
}
