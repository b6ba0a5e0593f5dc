import type { Command } from 'commander';

/** By the words that call each, such as `token create`. */
export function commandsIn(parent: Command, path = ''): [string, Command][] {
  return parent.commands.flatMap((each): [string, Command][] => [
    [path + each.name(), each],
    ...commandsIn(each, `${path}${each.name()} `),
  ]);
}

export function showExamples(command: Command, lines: readonly string[]): void {
  if (lines.length > 0) command.addHelpText('after', ['\nExamples:', ...lines].join('\n  '));
}

/** Adds a subcommand that takes `--json`. */
export function addCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).option('--json', 'print JSON');
}

/** The same, with `--workspace` too. */
export function addWorkspaceCommand(parent: Command, name: string, description: string): Command {
  return addCommand(parent, name, description).option('--workspace <name>', 'default: yours');
}
