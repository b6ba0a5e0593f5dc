import type { Command } from 'commander';
import type { Rigyard } from '../../client/rigyard.js';
import { type CheckpointInfo, DEFAULT_KEEP, describeCopiedPrograms, isCalled } from '../../protocol/checkpoints.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { formatSize } from '../../protocol/units.js';
import { addCommand } from '../command-tree.js';
import { type Columns, type JsonFlag, print, printJson, printList, printResult, remark } from '../output.js';
import { withProgress } from '../progress.js';
import { findRig, interruption, withPrefix, withRig, withYard } from '../session.js';

const COLUMNS: Columns<CheckpointInfo> = {
  ID: (each) => each.id,
  NAME: (each) => each.name,
  RIG: (each) => each.rig,
  SURFACE: (each) => (each.engine ? `${each.surface} (${each.engine})` : each.surface),
  SIZE: (each) => formatSize(each.bytes),
  MADE: (each) => each.made_at,
  'KEPT UNTIL': (each) => each.expires_at && `${each.expires_at}${each.starting_point ? ' (starting point)' : ''}`,
};

type Flags<Names extends string = never> = JsonFlag & Partial<Record<Names | 'rig', string>>;

async function listed(yard: Rigyard, rig: string | undefined, automatic?: boolean): Promise<CheckpointInfo[]> {
  return yard.checkpoints({ rig: rig === undefined ? undefined : (await findRig(yard, rig)).id, automatic });
}

/** By its name or id, or else by the start of its id. */
async function findCheckpoint(yard: Rigyard, typed: string, { rig }: Flags): Promise<CheckpointInfo> {
  const [own, steps] = await Promise.all([listed(yard, rig), listed(yard, rig, true)]);
  const all = [...own, ...steps.filter(({ kept_by }) => kept_by === null)];
  const start = withPrefix('ckpt_', typed);
  const named = all.filter((each) => isCalled(each, typed));
  const [found, other] = named.length > 0 ? named : all.filter(({ id }) => start.length >= 9 && id.startsWith(start));
  if (!found)
    throw new RigyardError('not_found', `There is no checkpoint "${typed}". \`rigyard checkpoint ls\` lists them.`);
  if (!other) return found;
  throw invalid(
    `"${typed}" could be ${found.id} of ${found.rig}, or ${other.id} of ${other.rig}. Give the id, or --rig.`,
  );
}

function addCheckpointCommands(group: Command): void {
  const ofOne = (name: string, description: string): Command =>
    addCommand(group, name, description)
      .argument('<checkpoint>', 'its name or id')
      .option('--rig <rig>', 'its rig, if several checkpoints have that name');

  addCommand(group, 'make', 'save a rig as it is')
    .argument('<rig>')
    .argument('[name]')
    .action((id: string, name: string | undefined, flags: JsonFlag) =>
      withRig(id, async (rig) => {
        const made = await withProgress('saving the rig', () => rig.checkpoint(name, { signal: interruption() }));
        const text = `"${made.name}" is ${made.id}. It goes when the rig closes, unless you keep it.`;
        await printResult(flags, made, text);
      }),
    );

  addCommand(group, 'ls', "list live rigs' checkpoints, and those that are kept")
    .argument('[rig]')
    .action((rig: string | undefined, { json }: JsonFlag) =>
      withYard(async (yard) => printList({ json }, 'checkpoints', await listed(yard, rig), COLUMNS)),
    );

  ofOne('keep', 'keep a checkpoint after its rig has closed')
    .option('--for <time>', 'how long from now', DEFAULT_KEEP)
    .action((typed: string, flags: Flags<'for'>) =>
      withYard(async (yard) => {
        const { id } = await findCheckpoint(yard, typed, flags);
        const kept = await yard.checkpoint(id).keep({ expires_in: flags.for });
        await printResult(flags, kept, `"${kept.name}" is kept until ${kept.expires_at}.`);
      }),
    );

  ofOne('open', "open a new rig from a checkpoint, and print the rig's id")
    .option('--conversation <id>', "default: the checkpoint's")
    .option('--slot <name>', 'default: a fresh one')
    .action((typed: string, flags: Flags<'conversation' | 'slot'>) =>
      withYard(async (yard) => {
        const { id } = await findCheckpoint(yard, typed, flags);
        const { conversation, slot } = flags;
        const rig = await withProgress('waiting for the rig', () =>
          yard.checkpoint(id).open({ conversation, slot }, { signal: interruption() }),
        );
        const info = await rig.info();
        if (!flags.json) for (const note of [...info.notes, ...describeCopiedPrograms([info])]) remark(note);
        await printResult(flags, info, rig.id);
      }),
    );

  ofOne('start-from', "start the workspace's new rigs of the same kind from a kept checkpoint")
    .option('--unset', 'start new rigs from their image again')
    .action((typed: string, flags: Flags & { unset?: boolean }) =>
      withYard(async (yard) => {
        const { id } = await findCheckpoint(yard, typed, flags);
        const info = await yard.checkpoint(id).setStartingPoint(!flags.unset);
        const rigs = `New ${info.engine ?? info.surface} rigs`;
        const how = flags.unset
          ? `do not start from "${info.name}"`
          : `start from "${info.name}" until ${info.expires_at}. Everyone in the workspace can therefore read all that it holds`;
        await printResult(flags, info, `${rigs} ${how}.`);
      }),
    );

  ofOne('rm', 'remove a checkpoint').action((typed: string, flags: Flags) =>
    withYard(async (yard) => {
      const info = await yard.checkpoint((await findCheckpoint(yard, typed, flags)).id).remove();
      await printResult(flags, info, `"${info.name}" is removed.`);
    }),
  );
}

export function addForkCommands(program: Command): void {
  addCommand(program, 'fork', 'copy a running rig into new rigs, and print their ids')
    .argument('<rig>')
    .option('-n, --count <number>', 'how many', '1')
    .option('--checkpoint <name>', 'copy it as it was at this checkpoint or step')
    .action((id: string, { json, count, checkpoint }: Flags<'count' | 'checkpoint'>) =>
      withRig(id, async (rig) => {
        const forks = await withProgress('forking', () => rig.fork({ count, checkpoint }, { signal: interruption() }));
        const rigs = await Promise.all(forks.map((fork) => fork.info()));
        if (json) return printJson({ rigs });
        for (const note of new Set(rigs.flatMap(({ notes }) => notes))) remark(note);
        for (const warning of describeCopiedPrograms(rigs)) remark(warning);
        await print(rigs.map((fork) => fork.id).join('\n'));
      }),
    );

  addCommand(program, 'rewind', 'return a rig to a checkpoint or a step')
    .argument('<rig>')
    .argument('[checkpoint]', "its name or id. Default: the rig's last named checkpoint")
    .action((id: string, checkpoint: string | undefined, flags: JsonFlag) =>
      withRig(id, async (rig) => {
        const info = await withProgress('rewinding', () => rig.rewind(checkpoint, { signal: interruption() }));
        await printResult(flags, info, info.text);
      }),
    );

  addCommand(program, 'promote', "put a fork in its parent's place, with the parent's id, slot, ports and names")
    .argument('<rig>', 'the fork')
    .option('--close-others', "also close the parent's other forks, and rescue their work")
    .action((id: string, flags: JsonFlag & { closeOthers?: boolean }) =>
      withRig(id, async (rig) => {
        const info = await withProgress('promoting', () =>
          rig.promote({ close_others: flags.closeOthers }, { signal: interruption() }),
        );
        await printResult(flags, info, info.text);
      }),
    );

  addCheckpointCommands(
    program.command('checkpoint').description('save a rig as a checkpoint, keep it, and open new rigs from it'),
  );
}
