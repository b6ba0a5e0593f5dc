import type { Command } from 'commander';
import { RigyardError } from '../../protocol/errors.js';
import { describeSavedWork, isLastWork, type RescueInfo } from '../../protocol/rescues.js';
import { formatDuration, formatSize } from '../../protocol/units.js';
import { addCommand } from '../command-tree.js';
import { type Columns, type JsonFlag, print, printList, printResult, printTable } from '../output.js';
import { findWork, withYard } from '../session.js';

const inWords = (ms: number): string => formatDuration(Math.max(1, Math.round(ms / 1000)) * 1000);

const COLUMNS: Columns<RescueInfo> = {
  ID: ({ id }) => id,
  OCCASION: ({ reason }) => reason,
  WORK: describeSavedWork,
  FOLDER: ({ worktree, local_worktree }) => worktree ?? local_worktree,
  CONVERSATION: ({ conversation }) => conversation,
  AGE: ({ saved_at }) => inWords(Date.now() - Date.parse(saved_at)),
};

/** Follows the list of live rigs. */
export async function printWaiting(waiting: readonly RescueInfo[]): Promise<void> {
  const last = waiting.filter(isLastWork);
  if (last.length > 0) {
    await print('\nThese rigs ended with work that was not carried back. `rigyard carry-back RIG` gets it.');
    await printTable(last, { ...COLUMNS, ID: ({ rig }) => rig }, '');
  }
  if (waiting.length > last.length)
    await print('\nWork that a rewind or a sync replaced is saved. `rigyard rescue ls` lists it.');
}

export function addRescueCommands(program: Command): void {
  const rescue = program
    .command('rescue')
    .description('list and remove the work that was saved from rigs. `carry-back` gets it');

  addCommand(rescue, 'ls', 'list the saved work, oldest first').action(({ json }: JsonFlag) =>
    withYard(async (yard) => {
      const rescues = await yard.rescues();
      const columns: Columns<RescueInfo> = {
        ...COLUMNS,
        SIZE: ({ bytes }) => formatSize(bytes),
        'KEPT FOR': ({ expires_at }) => inWords(Date.parse(expires_at) - Date.now()),
        CARRIED: ({ carried }) => (carried ? 'yes' : 'no'),
      };
      await printList({ json }, 'rescues', rescues, columns, 'No work is saved.');
    }),
  );

  addCommand(rescue, 'rm', "remove rescues permanently. A rig's id removes all of that rig's rescues")
    .argument('<id...>')
    .action((ids: string[], { json }: JsonFlag) =>
      withYard(async (yard) => {
        const chosen = new Map<string, RescueInfo>();
        for (const typed of ids) {
          const found = await findWork(yard, typed);
          const own = (await found.rig.rescues()).filter(({ id }) => id === (found.rescue ?? id));
          if (own.length === 0) throw new RigyardError('not_found', `No work of ${found.rig.id} is saved.`);
          for (const each of own) chosen.set(each.id, each);
        }
        for (const { id, rig } of chosen.values()) await yard.rig(rig).rescue(id).remove();
        const removed = [...chosen.keys()];
        await printResult({ json }, { removed }, removed.map((id) => `${id} is removed.`).join('\n'));
      }),
    );
}
