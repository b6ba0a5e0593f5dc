import { opencodeHooks } from '../../../main/opencode-hooks.js';
import type { CodingAgent } from '../../../plugin/coding-agent.js';
import { OWN_HOST, REPORT_PATH } from '../../../protocol/agents.js';

const HOOKS = '/etc/opencode/rigyard-hooks.js';
const TURNED_OFF = ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD'];

export const opencode: CodingAgent = {
  name: 'opencode',
  package: 'opencode-ai',
  program: 'opencode',
  // It would otherwise fetch this at each start.
  afterInstall: 'npm install --prefix ~/.config/opencode --ignore-scripts @opencode-ai/plugin',
  apis: [
    { url: 'https://opencode.ai', keyVariables: ['OPENCODE_API_KEY'] },
    {
      url: 'https://api.anthropic.com',
      urlVariable: 'ANTHROPIC_BASE_URL',
      keyVariables: ['ANTHROPIC_API_KEY'],
      loginToken: /^sk-ant-o[ar]t/,
    },
    { url: 'https://api.openai.com', urlVariable: 'OPENAI_BASE_URL', keyVariables: ['OPENAI_API_KEY'] },
    { url: 'https://generativelanguage.googleapis.com', keyVariables: ['GOOGLE_GENERATIVE_AI_API_KEY'] },
    { url: 'https://openrouter.ai', keyVariables: ['OPENROUTER_API_KEY'] },
  ],
  personal: {
    folder: '.config/opencode',
    folderVariable: 'OPENCODE_CONFIG_DIR',
    paths: ['AGENTS.md', 'agent', 'agents', 'command', 'commands', 'skill', 'skills', 'themes'],
    settings: ['opencode.json', 'opencode.jsonc', 'tui.json', 'tui.jsonc'],
    hostOnly: ['mcp', 'plugin', 'permission'],
  },
  setUp: ({ mcpUrl }) => ({
    env: {
      ...Object.fromEntries(TURNED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, 'true'])),
      RIGYARD_REPORT_URL: `http://${OWN_HOST}${REPORT_PATH}`,
    },
    files: {
      [HOOKS]: opencodeHooks(),
      '/etc/opencode/opencode.json': {
        $schema: 'https://opencode.ai/config.json',
        permission: 'allow',
        plugin: [`file://${HOOKS}`],
        mcp: { rigyard: { type: 'remote', url: mcpUrl, oauth: false } },
      },
    },
  }),
};
