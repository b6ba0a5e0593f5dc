import { definePlugin } from 'rigyard/plugin';

export default definePlugin({
  name: 'more-agents',
  description: 'Another coding agent for `rigyard agent`',
  provide: () => ({
    agents: [
      {
        name: 'helper',
        package: '@example/helper',
        program: 'helper',
        apis: [{ url: 'https://api.example.com', urlVariable: 'HELPER_URL', keyVariables: ['HELPER_KEY'] }],
        personal: { folder: '.helper', paths: ['INSTRUCTIONS.md', 'skills'], settings: ['settings.json'] },
        setUp: ({ mcpUrl, reportCommand }) => ({
          args: ['--no-prompts'],
          files: {
            '/etc/helper.json': {
              mcp: mcpUrl,
              hooks: {
                prompt: reportCommand('prompt'),
                tool: reportCommand('tool'),
                done: reportCommand('turn_ended'),
              },
            },
          },
        }),
      },
    ],
  }),
});
