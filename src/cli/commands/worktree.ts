import { open, rename, rm } from 'node:fs/promises';
import type { Command } from 'commander';
import type { Rig } from '../../client/rig.js';
import type { Rigyard } from '../../client/rigyard.js';
import type { LocalWorktree } from '../../surfaces/terminal/worktree/local-worktree.js';
import { RigyardError } from '../../protocol/errors.js';
import { print, printJson, remark, write } from '../output.js';
import { withProgress } from '../progress.js';
import { findRig, interruption, type JsonFlag, localWorktree, withYard } from '../session.js';

type Sink = (bytes: Uint8Array) => Promise<void>;

/** The folder on this host to work with, or undefined if the server has it. */
async function localFolder(yard: Rigyard, rig: Rig, named: string | undefined): Promise<LocalWorktree | undefined> {
  const [info, me] = await Promise.all([rig.info(), yard.me()]);
  if (named === undefined && info.worktree !== null) return undefined;
  // Someone else's word for which of this host's folders to send is not taken.
  const mine = (info.opened_by.person ?? info.opened_by.name) === me.name || info.opened_by.name === me.name;
  const folder = named ?? (mine ? info.local_worktree : null);
  if (folder === null)
    throw new RigyardError('invalid', 'This rig has no worktree of yours. Name the folder after the rig.');
  return localWorktree(folder);
}

/** A sync from another folder would take each file of the rig's own for one that the host has removed. */
async function requireOwnFolder(rig: Rig, { folder }: LocalWorktree): Promise<void> {
  const { worktree, local_worktree } = await rig.info();
  const own = worktree ?? local_worktree ?? folder;
  if (own !== folder)
    throw new RigyardError('invalid', `This rig is a copy of ${own}, and syncs from no other folder.`);
}

/** The server's own words, which come before the first fence. */
const summaryOf = (text: string): string => text.split(/^<untrusted-/m)[0]?.trimEnd() ?? '';

/** A carry-back that fails must leave an old file as it was. */
async function writingTo<T>(path: string, work: (sink: Sink) => Promise<T>): Promise<T> {
  if (path === '-') return work((bytes) => write(process.stdout, bytes));
  const draft = `${path}.part`;
  const file = await open(draft, 'w').catch(() => {
    throw new RigyardError('invalid', `--diff: ${path} cannot be written.`);
  });
  try {
    const result = await work((bytes) => file.appendFile(bytes));
    await rename(draft, path);
    return result;
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}

export function addWorktreeCommands(program: Command): void {
  const command = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument('<rig>')
      .argument('[dir]', 'default: the folder that the rig was opened on')
      .option('--json', 'print JSON');

  command('sync', "copy the host's later edits into a rig. Exits with 1 if a file was changed on both sides")
    .option('--overwrite', "take the host's version of such a file")
    .action((id: string, dir: string | undefined, { json, overwrite = false }: JsonFlag & { overwrite?: boolean }) =>
      withYard(async (yard) => {
        const [rig, signal] = [await findRig(yard, id), interruption()];
        const local = await localFolder(yard, rig, dir);
        if (local) await requireOwnFolder(rig, local);
        const { text, copied, removed, conflicts } = await withProgress(
          'syncing',
          () => local?.sync(rig, overwrite, signal) ?? rig.act({ action: 'sync', overwrite }, { signal }),
        );
        if (conflicts.length > 0) process.exitCode = 1;
        if (json) return printJson({ copied, removed, conflicts });
        return print(
          [summaryOf(text).replace('With overwrite', 'With --overwrite'), ...conflicts.map((path) => `  ${path}`)].join(
            '\n',
          ),
        );
      }),
    );

  command('carry-back', "bring a rig's commits into refs/rigs/RIG/, and print its uncommitted work as a diff")
    .option('--diff <file>', 'write the diff to this file', '-')
    .action((id: string, dir: string | undefined, { json, diff: path }: JsonFlag & { diff: string }) =>
      withYard(async (yard) => {
        const [rig, signal] = [await findRig(yard, id), interruption()];
        const local = await localFolder(yard, rig, dir);
        const carry = (sink?: Sink): ReturnType<LocalWorktree['carryBack']> => {
          if (local) return local.carryBack(rig, signal, sink);
          if (!sink) return rig.act({ action: 'carry_back' }, { signal });
          return rig.stream({ action: 'carry_back' }, { signal, onOutput: (_channel, bytes) => sink(bytes) });
        };
        // On a terminal a guest's diff is shown, never obeyed.
        const whole = path === '-' && (json || process.stdout.isTTY);
        const { text, refs, diff, truncated, conflicts } = await withProgress('carrying back', () =>
          whole ? carry() : writingTo(path, carry),
        );
        if (json) return printJson({ refs, diff, truncated, conflicts });
        if (diff !== '') await print(diff.replaceAll('\t', '    ').trimEnd());
        if (truncated) remark('The diff is cut. --diff FILE gets all of it.');
        for (const line of [
          ...summaryOf(text).split('\n'),
          ...Object.keys(refs).map((ref) => `  ${ref}`),
          ...conflicts.map((each) => `  ${each}`),
        ])
          remark(line);
      }),
    );
}
