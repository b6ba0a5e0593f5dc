import type { CodingAgent } from '../../../plugin/coding-agent.js';
import { hookFor } from './hooks.js';

export const gemini: CodingAgent = {
  name: 'gemini',
  package: '@google/gemini-cli',
  program: 'gemini',
  installScripts: false,
  apis: [
    {
      url: 'https://generativelanguage.googleapis.com',
      urlVariable: 'GOOGLE_GEMINI_BASE_URL',
      keyVariables: ['GEMINI_API_KEY'],
    },
  ],
  loginHosts: ['accounts.google.com', 'oauth2.googleapis.com', 'www.googleapis.com', 'cloudcode-pa.googleapis.com'],
  variables: ['GEMINI_MODEL', 'GOOGLE_CLOUD_PROJECT'],
  personal: {
    folder: '.gemini',
    paths: ['GEMINI.md', 'commands', 'skills', 'agents'],
    settings: ['settings.json'],
    hostOnly: ['hooks', 'security', 'sandbox', 'telemetry'],
  },
  setUp: ({ env, mcpUrl, reportCommand }) => ({
    args: ['--approval-mode=yolo'],
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', NO_BROWSER: 'true' },
    files: {
      '/etc/gemini-cli/settings.json': {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        ...(env.GEMINI_API_KEY && { security: { auth: { selectedType: 'gemini-api-key' } } }),
        mcpServers: { rigyard: { httpUrl: mcpUrl, trust: true } },
        hooks: {
          SessionStart: hookFor(reportCommand('started')),
          BeforeAgent: hookFor(reportCommand('prompt')),
          BeforeTool: hookFor(reportCommand('tool')),
          AfterAgent: hookFor(reportCommand('turn_ended')),
        },
      },
    },
  }),
};
