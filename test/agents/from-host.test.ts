import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { claude } from '../../src/cli/agent/built-in/claude.js';
import { codex } from '../../src/cli/agent/built-in/codex.js';
import { opencode } from '../../src/cli/agent/built-in/opencode.js';
import { modelAccessOf } from '../../src/cli/agent/model-access.js';
import { readPersonalFiles } from '../../src/cli/agent/personal-files.js';
import { scratch } from '../support/folders.js';

test("a key is bound to its API's host, and the login pages are open only without one", () => {
  expect(modelAccessOf(claude, { ANTHROPIC_API_KEY: ' sk-ant-api-1\r\n', OPENAI_API_KEY: 'other' })).toEqual({
    allow: ['api.anthropic.com'],
    hostPorts: [],
    keys: [{ name: 'ANTHROPIC_API_KEY', value: 'sk-ant-api-1', hosts: ['api.anthropic.com'] }],
    env: {},
  });
  expect(modelAccessOf(claude, {})).toMatchObject({ allow: ['api.anthropic.com', ...claude.loginHosts], keys: [] });
  expect(modelAccessOf(opencode, { OPENAI_API_KEY: 'key1', OPENAI_BASE_URL: 'https://a.test:8443/v1' })).toMatchObject({
    allow: ['a.test:8443'],
    keys: [{ hosts: ['a.test:8443'] }],
  });
});

test.each([
  [{ ANTHROPIC_AUTH_TOKEN: 'sk-ant-oat01-abc' }, /subscription's login/],
  [{ ANTHROPIC_API_KEY: 'key1', ANTHROPIC_BASE_URL: 'http://a.test' }, /only over HTTPS/],
  [{ ANTHROPIC_BASE_URL: 'https://ada:sesame@a.test' }, /^(?!.*sesame).*no user name or password/],
])("a subscription's login, and an address that would expose a credential, are refused: %j", (env, message) => {
  expect(() => modelAccessOf(claude, env)).toThrow(message);
});

const textsOf = ({ files }) => Object.fromEntries(files.map(({ path, bytes }) => [path, bytes.toString()]));

test("a person's settings and skills come along, and no credential does", async () => {
  const token = `ghp_${'Zx9Qw3Er7Ty1'.repeat(3)}`;
  const folder = scratch({
    '.credentials.json': '{"accessToken": "login"}',
    'settings.json': `\uFEFF{\r\n// mine\r\n"model": "opus", "env": {"A": "b"}, "hooks": {}, "apiKeyHelper": "x",}`,
    'CLAUDE.md': 'Be brief.',
    'skills/deploy/SKILL.md': 'Deploy.',
    'skills/deploy/.env': 'A=b',
    'skills/deploy/run.sh': `TOKEN=${token}`,
  });
  symlinkSync(join(folder, '.credentials.json'), join(folder, 'skills/notes.md'));
  symlinkSync(join(folder, 'skills'), join(folder, 'skills/again'));
  const found = await readPersonalFiles(claude.personal, { CLAUDE_CONFIG_DIR: folder });
  expect(textsOf(found)).toEqual({
    '.claude/settings.json': '{\n  "model": "opus"\n}\n',
    '.claude/CLAUDE.md': 'Be brief.',
    '.claude/skills/deploy/SKILL.md': 'Deploy.',
  });
  expect(found.leftOut).toHaveLength(3);
});

test('settings in TOML lose their MCP servers, and those that cannot be parsed stay behind', async () => {
  const read = (text) => readPersonalFiles(codex.personal, { CODEX_HOME: scratch({ 'config.toml': text }) });
  expect(textsOf(await read('model = "m"\n[mcp_servers.a]\nargs = ["--key", "k"]\n'))).toEqual({
    '.codex/config.toml': 'model = "m"\n\n',
  });
  expect(await read('api_key = "k')).toEqual({ files: [], leftOut: [expect.stringMatching(/cannot be parsed$/)] });
});
