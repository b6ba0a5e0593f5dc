import { Command } from 'commander';
import { VERSION } from '../main/version.js';
import { commandsIn, showExamples } from './command-tree.js';
import { addAgentCommand } from './commands/agent.js';
import { addCompletionCommands } from './commands/completion.js';
import { addConsoleCommands } from './commands/console.js';
import { addCredentialCommands } from './commands/credentials.js';
import { addForkCommands } from './commands/forks.js';
import { addLastingCommands } from './commands/lasting.js';
import { addStepCommands } from './commands/steps.js';
import { addGateCommands } from './commands/gate.js';
import { addHistoryCommands } from './commands/history.js';
import { addHomeCommands } from './commands/home.js';
import { addHostCommands } from './commands/host.js';
import { addImageCommands } from './commands/images.js';
import { addPluginCommands } from './commands/plugins.js';
import { addPortCommands } from './commands/ports.js';
import { addQuotaCommands } from './commands/quotas.js';
import { addRescueCommands } from './commands/rescues.js';
import { addRigCommands } from './commands/rigs.js';
import { addRunCommands } from './commands/run.js';
import { addScalingCommands } from './commands/scaling.js';
import { addShellCommand } from './commands/shell.js';
import { addSshCommands } from './commands/ssh.js';
import { addTokenCommands } from './commands/tokens.js';
import { addWorktreeCommands } from './commands/worktree.js';
import { examplesOf } from './examples.js';

/** The commands whose first examples end the main help. */
const FIRST_STEPS = ['agent', 'run', 'open', 'exec', 'console'];

export function buildProgram(): Command {
  const program = new Command('rigyard')
    .description('Throwaway machines for AI agents, which a person can watch, take over and audit.')
    .version(VERSION)
    .exitOverride()
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see what it takes.');
  const groups = [
    addAgentCommand,
    addRunCommands,
    addShellCommand,
    addSshCommands,
    addRigCommands,
    addLastingCommands,
    addForkCommands,
    addStepCommands,
    addWorktreeCommands,
    addRescueCommands,
    addGateCommands,
    addPortCommands,
    addCredentialCommands,
    addConsoleCommands,
    addHistoryCommands,
    addTokenCommands,
    addQuotaCommands,
    addImageCommands,
    addPluginCommands,
    addHostCommands,
    addHomeCommands,
    addScalingCommands,
    addCompletionCommands,
  ];
  for (const add of groups) add(program);
  const firstOf = (path: string): string[] => examplesOf(path).slice(0, 1);
  showExamples(program, FIRST_STEPS.flatMap(firstOf));
  for (const [path, command] of commandsIn(program)) {
    const below = command.commands.flatMap((each) => firstOf(`${path} ${each.name()}`));
    showExamples(command, [...examplesOf(path), ...below]);
  }
  return program;
}

/** The names of its commands and options, which no plugin can take. */
export async function coreCommandNames(): Promise<string[]> {
  return (await import('./plugin-commands.js')).namesIn(buildProgram());
}
