import type { Command } from 'commander';
import { addCommand } from '../command-tree.js';
import { type JsonFlag, printResult } from '../output.js';
import { withProgress } from '../progress.js';
import { interruption, withRig } from '../session.js';

export function addLastingCommands(program: Command): void {
  addCommand(program, 'make-lasting', 'have a rig hibernate where it would close, so that you can come back to it')
    .argument('<rig>')
    .action((id: string, flags: JsonFlag) =>
      withRig(id, async (rig) => {
        const info = await rig.makeLasting();
        await printResult(flags, info, `${info.id} lasts until ${info.expires_at}.`);
      }),
    );

  addCommand(program, 'hibernate', 'save a lasting rig to disk, and free its memory until its next use')
    .argument('<rig>')
    .action((id: string, flags: JsonFlag) =>
      withRig(id, async (rig) => {
        const info = await withProgress('saving the rig', () => rig.hibernate({ signal: interruption() }));
        await printResult(flags, info, `${info.id} is hibernated. Its next use wakes it.`);
      }),
    );
}
