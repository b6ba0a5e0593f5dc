import { Command } from 'commander';
import { VERSION } from '../main/version.js';
import { addHistoryCommands } from './commands/history.js';
import { addHostCommands } from './commands/host.js';
import { addRigCommands } from './commands/rigs.js';
import { addRunCommands } from './commands/run.js';
import { addShellCommand } from './commands/shell.js';
import { addTokenCommands } from './commands/tokens.js';

export function buildProgram(): Command {
  const program = new Command('rigyard')
    .description('Throwaway machines for AI agents, which a person can watch, take over and audit.')
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see what it takes.');
  const groups = [
    addRunCommands,
    addShellCommand,
    addRigCommands,
    addHistoryCommands,
    addTokenCommands,
    addHostCommands,
  ];
  for (const add of groups) add(program);
  return program;
}
