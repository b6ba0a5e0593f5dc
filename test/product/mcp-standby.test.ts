import { chmodSync, cpSync, existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, test } from 'vitest';
import { CHECKOUT, scratch } from '../support/folders.js';
import { freshHome, ON_JAIL } from '../support/home.js';
import { connect } from '../support/mcp.js';
import { EVERYTHING } from '../support/scope.js';

/** A set-up that runs until the test gives it an exit status. */
const PREPARE = `#!/bin/bash
cd "$(dirname "$0")/.."
echo 'rigyard: installing dependencies' >&2
while [ -e scripts ] && [ ! -s outcome ]; do sleep 0.05; done
echo 'the last words of set-up' >&2 && touch ended
exit "$(cat outcome)"
`;

/** Connects to a checkout that has neither dependencies nor a build. */
async function freshCheckout(mode = 'legacy') {
  const checkout = scratch({ 'scripts/prepare': PREPARE });
  chmodSync(join(checkout, 'scripts/prepare'), 0o755);
  for (const path of ['package.json', 'scripts/rigyard', 'scripts/mcp-standby'])
    cpSync(join(CHECKOUT, path), join(checkout, path), { recursive: true });
  const home = freshHome(ON_JAIL);
  const endSetUp = (status) => {
    if (status === 0) symlinkSync(join(CHECKOUT, 'dist'), join(checkout, 'dist'));
    writeFileSync(join(checkout, 'outcome'), String(status));
  };
  const launch = { command: join(checkout, 'scripts/rigyard'), args: ['mcp'], cwd: '/', env: home.env };
  const agent = await connect(new StdioClientTransport({ ...launch, stderr: 'ignore' }), mode);
  return { ...agent, checkout, endSetUp };
}

test('a client gets its tools before set-up ends, and a call that it made meanwhile is answered by the real server', async () => {
  const { client, call, endSetUp } = await freshCheckout('auto');
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toContain('terminal_use');
  const early = call('rig_list');
  await client.ping();
  endSetUp(0);
  expect(await early).toEqual({ isError: false, text: expect.stringContaining('This conversation has no rigs') });
  expect((await client.listTools()).tools).toEqual(tools);
});

test('a call tells why set-up failed', async () => {
  const { call, endSetUp } = await freshCheckout();
  const early = call('rig_list');
  endSetUp(1);
  const told = { isError: true, text: expect.stringMatching(/scripts\/rigyard setup.*the last words of set-up/s) };
  expect(await early).toEqual(told);
  expect(await call('rig_list')).toEqual(told);
});

test('set-up goes on after the client has left', async () => {
  const { client, checkout, endSetUp } = await freshCheckout();
  await client.close();
  endSetUp(0);
  await expect.poll(() => existsSync(join(checkout, 'ended'))).toBe(true);
});

test.runIf(EVERYTHING)('a call that set-up outlasts is told the step in progress', async () => {
  const { exec } = await freshCheckout();
  const text = expect.stringMatching(/still being set up \(installing dependencies\).*same call again/);
  expect(await exec('true')).toEqual({ isError: true, text });
});
