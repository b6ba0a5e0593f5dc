import type { CodingAgent } from '../../../plugin/coding-agent.js';
import { hookFor } from './hooks.js';

export const codex: CodingAgent = {
  name: 'codex',
  package: '@openai/codex',
  program: 'codex',
  apis: [
    {
      url: 'https://api.openai.com/v1',
      urlVariable: 'OPENAI_BASE_URL',
      keyVariables: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
    },
  ],
  loginHosts: ['auth.openai.com', 'chatgpt.com'],
  personal: {
    folder: '.codex',
    folderVariable: 'CODEX_HOME',
    paths: ['AGENTS.md', 'AGENTS.override.md', 'prompts', 'skills', 'rules'],
    settings: ['config.toml'],
    hostOnly: ['hooks', 'notify', 'projects', 'model_provider', 'model_providers', 'otel', 'default_permissions'],
  },
  setUp({ project, env, mcpUrl, reportCommand }) {
    const key = env.CODEX_API_KEY ?? env.OPENAI_API_KEY;
    return {
      files: {
        '/etc/codex/managed_config.toml': {
          approval_policy: 'never',
          sandbox_mode: 'danger-full-access',
          check_for_update_on_startup: false,
          openai_base_url: env.OPENAI_BASE_URL,
          // At each start, these fetch a catalogue from GitHub and ChatGPT.
          features: { plugins: false, apps: false },
          analytics: { enabled: false },
          projects: { [project]: { trust_level: 'trusted' } },
          mcp_servers: { rigyard: { url: mcpUrl } },
          hooks: {
            UserPromptSubmit: hookFor(reportCommand('prompt')),
            PreToolUse: hookFor(reportCommand('tool')),
            Stop: hookFor(reportCommand('turn_ended')),
          },
        },
      },
      firstFiles: key ? { '.codex/auth.json': { OPENAI_API_KEY: key } } : undefined,
    };
  },
};
