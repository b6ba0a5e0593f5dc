import { open } from 'node:fs/promises';
import type { Command } from 'commander';
import type { Rigyard } from '../../client/rigyard.js';
import { type SyncResult, watchSync } from '../../client/watch-sync.js';
import { forbidden, invalid } from '../../protocol/errors.js';
import { authorOf, personOf, sameAuthor } from '../../protocol/principal.js';
import type { RigInfo } from '../../protocol/rig.js';
import { summaryOf } from '../../protocol/summary.js';
import type { LocalWorktree } from '../../surfaces/shared/project/local-worktree.js';
import { writeAtomically } from '../../client/atomic-write.js';
import { addCommand } from '../command-tree.js';
import { type JsonFlag, print, printJson, remark, write } from '../output.js';
import { withProgress } from '../progress.js';
import { findRig, findWork, interruption, localWorktree, withYard } from '../session.js';

type Sink = (bytes: Uint8Array) => Promise<void>;
type Folders = Pick<RigInfo, 'worktree' | 'local_worktree' | 'opened_by'>;
type Carried = Awaited<ReturnType<LocalWorktree['carryBack']>>;

/** Of a long list, a terminal gets this many. */
const SHOWN = 20;

/** Someone else's word for which of this host's folders to send is not taken. */
async function requireOwn(yard: Rigyard, { opened_by }: Folders): Promise<void> {
  const me = await yard.me();
  if ((me.kind === 'person' && personOf(opened_by) === me.name) || sameAuthor(opened_by, authorOf(me))) return;
  throw invalid('This rig has no worktree of yours. Give your folder as the next argument, after the rig.');
}

/** The folder on this host to work with, or undefined if the server has it, or the rig has none. */
async function localFolder(
  yard: Rigyard,
  info: Folders,
  named: string | undefined,
): Promise<LocalWorktree | undefined> {
  if (named !== undefined) return localWorktree(named);
  if (info.local_worktree === null) return undefined;
  await requireOwn(yard, info);
  return localWorktree(info.local_worktree);
}

async function writingTo<T>(path: string, work: (sink: Sink) => Promise<T>): Promise<T> {
  if (path === '-') return work((bytes) => write(process.stdout, bytes));
  const temporary = `${path}.part`;
  const file = await open(temporary, 'w').catch(() => {
    throw invalid(`--diff: ${path} cannot be written.`);
  });
  return writeAtomically(path, temporary, () => work((bytes) => file.appendFile(bytes)).finally(() => file.close()));
}

type SyncFlags = JsonFlag & { overwrite?: boolean; watch?: boolean };

async function reportSync(result: SyncResult, { json, watch }: SyncFlags): Promise<void> {
  const { text, copied, removed, conflicts, kept_in } = result;
  const summary = summaryOf(text).replace('With overwrite', 'With --overwrite');
  const kept = kept_in === undefined ? [] : [`  kept in ${kept_in}`];
  if (!json) await print([summary, ...kept, ...conflicts.map((path) => `  ${path}`)].join('\n'));
  else if (watch) await write(process.stdout, `${JSON.stringify({ copied, removed, conflicts })}\n`);
  else await printJson({ copied, removed, conflicts });
  if (json && kept.length > 0) remark([summary, ...kept].join('\n'));
}

function sync(id: string, dir: string | undefined, flags: SyncFlags): Promise<void> {
  return withYard(async (yard) => {
    const rig = await findRig(yard, id);
    const signal = interruption();
    const info = await rig.info();
    const local = await localFolder(yard, info, dir);
    const own = info.worktree ?? info.local_worktree ?? local?.folder;
    if (own === undefined) throw invalid('No folder was copied into this rig. Open one with --worktree.');
    // A sync from another folder would take each file of the rig's own for one that the host has removed.
    if (local && local.folder !== own) throw invalid(`This rig is a copy of ${own}, and syncs from no other folder.`);
    const { overwrite = false } = flags;
    if (flags.watch) {
      if (!local) await requireOwn(yard, info);
      remark(`Syncing ${own} as files are saved. Ctrl+C ends it.`);
      return watchSync(rig, local ?? (await localWorktree(own)), {
        overwrite,
        signal,
        onSync: (result) => reportSync(result, flags),
        onError: (error) => remark(`${error.message} The sync is tried again.`),
      }).ended;
    }
    const result = await withProgress(
      'syncing',
      () => local?.sync(rig, overwrite, signal) ?? rig.act({ action: 'sync', overwrite }, { signal }),
    );
    await reportSync(result, flags);
    if (result.conflicts.length > 0) process.exitCode = 1;
  });
}

function reportCarried({ text, refs, repositories, applied, removed, conflict_notes, left_behind }: Carried): void {
  const gone = new Set(removed);
  const listed = (lines: string[]): string[] =>
    [
      ...lines.slice(0, SHOWN),
      ...(lines.length > SHOWN ? [`and ${lines.length - SHOWN} more, which --json lists`] : []),
    ].map((line) => `  ${line}`);
  const lines = [
    ...summaryOf(text).split('\n'),
    ...listed([
      ...Object.keys(refs).map((ref) => `ref: ${ref}`),
      ...repositories.flatMap((each) => Object.keys(each.refs).map((ref) => `ref: ${ref} in ${each.path}`)),
    ]),
    ...listed(applied.flatMap((path) => (gone.has(path) ? [] : [`written: ${path}`]))),
    ...listed(removed.map((path) => `removed: ${path}`)),
    ...listed(conflict_notes.map(({ path, why }) => `conflict: ${path}: ${why}`)),
    ...listed(left_behind.map(({ path, why }) => `left behind: ${path}: ${why}`)),
  ];
  for (const line of lines) remark(line);
}

/** Gives whether it has met a conflict. */
export function carryBack(
  id: string,
  dir: string | undefined,
  flags: JsonFlag & { diff: string; apply?: boolean },
): Promise<boolean> {
  const { json, diff: path, apply = false } = flags;
  if (path.startsWith('--')) throw invalid(`--diff: it needs a file's name, and got the flag ${path}.`);
  if (apply && path !== '-') throw invalid('--diff: with --apply the work goes into the files, and there is no diff.');
  return withYard(async (yard) => {
    const { rig, rescue, info } = await findWork(yard, id);
    const signal = interruption();
    const local = await localFolder(yard, info, dir);
    if (apply && (await yard.me()).kind !== 'person')
      throw forbidden("--apply: only a person can change the host's working files, and this is an agent's token.");
    const carry = (output?: Sink): Promise<Carried> => {
      if (local) return local.carryBack(rig, signal, { rescue, apply, output });
      if (!output) return rig.act({ action: apply ? 'apply_work' : 'carry_back', rescue }, { signal });
      return rig.stream({ action: 'carry_back', rescue }, { signal, onOutput: (_channel, bytes) => output(bytes) });
    };
    // On a terminal a guest's diff is shown, never obeyed.
    const whole = apply || (path === '-' && (json || process.stdout.isTTY));
    const carried = await withProgress('carrying back', () => (whole ? carry() : writingTo(path, carry)));
    const { refs, repositories, diff, truncated, applied, removed, conflicts, conflict_notes, left_behind } = carried;
    if (apply && conflicts.length > 0) process.exitCode = 1;
    const report = { refs, repositories, diff, truncated, applied, removed, conflicts, conflict_notes, left_behind };
    if (json) await printJson({ ...report, summary: summaryOf(carried.text) });
    else {
      if (diff !== '') await print(diff.replaceAll('\t', '    ').trimEnd());
      if (truncated) remark('The diff is cut. --diff FILE gets all of it.');
      reportCarried(carried);
    }
    return conflicts.length > 0;
  });
}

export function addWorktreeCommands(program: Command): void {
  const command = (name: string, description: string): Command =>
    addCommand(program, name, description)
      .argument('<rig>')
      .argument('[dir]', 'default: the folder that the rig was opened on');

  command('sync', "copy the host's later edits into a rig. Exits with 1 if a file was changed on both sides")
    .option('--overwrite', "if both sides changed a file, take the host's version, and keep a copy of the rig's")
    .option('--watch', 'go on syncing as files are saved, until Ctrl+C')
    .action(sync);

  command(
    'carry-back',
    'bring the commits of a rig, live or closed, into refs/rigs/RIG/, and print its uncommitted work as a diff',
  )
    .option('--diff <file>', 'write the diff to this file', '-')
    .option('--apply', "merge the rig's work into the folder's files. Exits with 1 on a conflict, and keeps both sides")
    .action(async (...given: Parameters<typeof carryBack>) => {
      await carryBack(...given);
    });
}
