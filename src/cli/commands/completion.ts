import type { Command } from 'commander';
import { completionScript } from '../../main/completion-script.js';
import { candidatesFor } from '../candidates.js';
import { write } from '../output.js';

/** Each script asks `completion words` at every Tab, so it stays right through upgrades and new plugins. */
export function addCompletionCommands(program: Command): void {
  const group = program.command('completion').description('print the script with which a shell completes commands');
  for (const shell of ['bash', 'zsh', 'fish'])
    group
      .command(shell)
      .description(`for ${shell}`)
      .action(() => write(process.stdout, completionScript(shell)));

  group
    .command('words', { hidden: true })
    .argument('[word...]', 'those after rigyard, up to the one at the cursor')
    .action(async (words: string[]) => {
      const found = await candidatesFor(program, words);
      await write(
        process.stdout,
        found.map(({ word, about }) => `${word}\t${about.replaceAll(/\s+/g, ' ')}\n`).join(''),
      );
    });
}
