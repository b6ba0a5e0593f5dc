import { fileState, type WorktreeBase } from '../../../plugin/guest-side.js';
import { parseRepository } from '../../../plugin/index.js';
import { entriesOf, gitIn } from './git.js';
import type { Pairing } from './rig-side.js';
import { withScratch } from './scratch.js';
import { type Entry, Survey } from './survey.js';

/** Surveys the folder for the length of some work. Its history is built only if it is `withHistory`. */
export function surveying<T>(
  { folder, signal, privateFolders }: Pairing,
  withHistory: boolean,
  work: (survey: Survey) => Promise<T>,
): Promise<T> {
  return withScratch('worktree', async (scratch) => {
    const survey = new Survey({ scratch, signal, withHistory, privateFolders: [...privateFolders, scratch] });
    await survey.addTree(folder);
    return work(survey);
  });
}

export const stampOf = ({ stats }: Entry): string => `${stats.ino} ${stats.size} ${stats.ctimeMs}`;

/** The state of a file now, given its line in the base. */
export function hostState(entry: Entry, known: WorktreeBase['files'][number] | undefined): Promise<string> | string {
  return known?.[2] === stampOf(entry) ? known[1] : fileState(entry.source, entry.stats);
}

/** Whether the folder is the top of a repository, and so was copied with its history. */
export async function isRepository({ folder, signal }: Pick<Pairing, 'folder' | 'signal'>): Promise<boolean> {
  return (
    (await gitIn(folder, signal)(['rev-parse', '--is-inside-work-tree', '--show-prefix'], { allow: [128] })) ===
    'true\n'
  );
}

export async function headOf(pairing: Pairing): Promise<string | null> {
  if (!(await isRepository(pairing))) return null;
  return (await gitIn(pairing.folder, pairing.signal)(['rev-parse', '-q', '--verify', 'HEAD'], { allow: [1] })) || null;
}

/** The addresses of a repository's remotes, without credentials. */
export async function remotesOf(folder: string): Promise<string[]> {
  const signal = AbortSignal.timeout(60_000);
  if (!(await isRepository({ folder, signal }))) return [];
  const listing = ['config', '--local', '--includes', '-z', '--get-regexp', '^remote\\..*\\.(push)?url$'];
  const settings = entriesOf(await gitIn(folder, signal)(listing, { allow: [1] }));
  return settings
    .flatMap((setting) => parseRepository(setting.slice(setting.indexOf('\n') + 1))?.url ?? [])
    .slice(0, 100);
}
