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
