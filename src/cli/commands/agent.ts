import type { Command } from 'commander';
import type { AgentFlags } from '../agent/run-agent.js';
import { withMachineFlags } from '../opening.js';

export function addAgentCommand(program: Command): void {
  const command = program
    .command('agent')
    .description('run a coding agent inside a rig, on this folder, with no permission prompts')
    .argument('<name>', 'claude, codex, opencode, gemini, or one that a plugin adds')
    .argument('[args...]', 'for the agent, after --')
    .showHelpAfterError("Put -- before the agent's own options. Add --help to see Rigyard's.");
  withMachineFlags(command)
    .option('--conversation <id>', "the rig's conversation (default: one for this agent and this folder)")
    .option('--slot <name>', 'a second rig for this folder, or a fork of the first')
    .option('--lasting', 'changes nothing, since the rig is lasting wherever its backend can save it')
    .option('--no-steps', 'take no checkpoint after each turn')
    .option('--no-sync', 'do not copy your later edits into the rig')
    .option('--apply', "on leaving, merge the rig's work into the folder without asking")
    .action(async (name: string, args: string[], flags: AgentFlags) =>
      (await import('../agent/run-agent.js')).runAgent(name, args, flags),
    );
}
