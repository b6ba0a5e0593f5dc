import type { CliCommand } from '../../plugin/index.js';

/** `rigyard --help` reads this, so it loads nothing until it runs. */
export const mcpCommand: CliCommand = {
  description: 'serve MCP on stdio, for an agent that acts on your behalf',
  opensRigs: true,
  options: [
    {
      flags: '--conversation <id>',
      description: 'share rigs with this conversation, and keep them on exit (default: its own)',
    },
    { flags: '--worktree <dir>', description: 'the folder to copy into its rig (default: this one)' },
    {
      flags: '--include <path>',
      description: 'copy this path even if it looks secret or is ignored (repeatable)',
      list: true,
    },
    { flags: '--no-worktree', description: 'copy nothing' },
    {
      flags: '--phone <kind>',
      description: 'let the agent open android or ios rigs without asking you. They are not enclosed (repeatable)',
      list: true,
    },
    {
      flags: '--lasting',
      description: 'make its rigs lasting. Without --conversation, the next launch in this folder finds them again',
    },
    { flags: '--no-steps', description: 'take no checkpoint after each change' },
    { flags: '--name <name>', description: "the agent's name in the audit log (default: its client's)" },
  ],
  examples: ['--allow npm # the command to give an MCP client', '--conversation review --no-worktree'],
  async run(_words, flags, cli) {
    const launch = (await import('./launch-flags.js')).launchOf(flags);
    await (await import('./stdio.js')).serveMcpOnStdio(launch, cli);
  },
};
