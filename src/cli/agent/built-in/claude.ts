import type { CodingAgent } from '../../../plugin/coding-agent.js';
import { hookFor } from './hooks.js';

/** Claude Code remembers that a key is approved by this many of its last characters. */
const KEY_ENDING = 20;

export const claude: CodingAgent = {
  name: 'claude',
  package: '@anthropic-ai/claude-code',
  program: 'claude',
  apis: [
    {
      url: 'https://api.anthropic.com',
      urlVariable: 'ANTHROPIC_BASE_URL',
      keyVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
      loginToken: /^sk-ant-o[ar]t/,
    },
  ],
  loginHosts: ['claude.ai', 'claude.com', 'platform.claude.com'],
  variables: ['ANTHROPIC_MODEL', ...['OPUS', 'SONNET', 'HAIKU'].map((size) => `ANTHROPIC_DEFAULT_${size}_MODEL`)],
  personal: {
    folder: '.claude',
    folderVariable: 'CLAUDE_CONFIG_DIR',
    paths: ['CLAUDE.md', 'rules', 'skills', 'agents', 'commands', 'output-styles', 'keybindings.json'],
    settings: ['settings.json'],
    hostOnly: ['hooks', 'statusLine', 'fileSuggestion', 'sandbox', 'awsAuthRefresh', 'otelHeadersHelper'],
  },
  setUp: ({ project, env, mcpUrl, reportCommand }) => ({
    env: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
      DISABLE_INSTALLATION_CHECKS: '1',
    },
    files: {
      '/etc/claude-code/managed-settings.json': {
        permissions: { defaultMode: 'bypassPermissions' },
        skipDangerousModePermissionPrompt: true,
        hooks: {
          SessionStart: hookFor(reportCommand('started'), 'startup|resume'),
          UserPromptSubmit: hookFor(reportCommand('prompt')),
          PreToolUse: hookFor(reportCommand('tool')),
          Stop: hookFor(reportCommand('turn_ended')),
          StopFailure: hookFor(reportCommand('turn_ended')),
        },
      },
    },
    firstFiles: {
      '.claude.json': {
        // Without a key, its first screens are where the person logs in.
        hasCompletedOnboarding: Boolean(env.ANTHROPIC_API_KEY ?? env.ANTHROPIC_AUTH_TOKEN),
        customApiKeyResponses: { approved: [env.ANTHROPIC_API_KEY?.slice(-KEY_ENDING) ?? []].flat(), rejected: [] },
        projects: { [project]: { hasTrustDialogAccepted: true } },
        mcpServers: { rigyard: { type: 'http', url: mcpUrl } },
      },
    },
  }),
};
