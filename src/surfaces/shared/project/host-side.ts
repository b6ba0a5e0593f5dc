import { parseRepository } from '../../../plugin/index.js';
import { type BaseFile, fileState } from '../../../plugin/project.js';
import { entriesOf, gitIn, placeInRepository } from './git.js';
import type { HostFolder } from './rig-side.js';
import { withScratch } from './scratch.js';
import { type Entry, FolderScan, type ScanOptions } from './folder-scan.js';

/** Scans the folder, and keeps the result for the length of some work. It builds the history of each repository whose path `needsHistory`. */
export function withScan<T>(
  { folder, signal, privateFolders, include }: HostFolder,
  needsHistory: (path: string) => boolean,
  work: (scan: FolderScan, scratch: string) => Promise<T>,
  onFolder?: ScanOptions['onFolder'],
): Promise<T> {
  return withScratch('worktree', async (scratch) => {
    const scan = new FolderScan({
      scratch,
      signal,
      needsHistory,
      include,
      onFolder,
      privateFolders: [...privateFolders, scratch],
    });
    await scan.addTree(folder);
    return work(scan, scratch);
  });
}

export const stampOf = ({ stats }: Entry): string => `${stats.ino} ${stats.size} ${stats.ctimeMs}`;

/** The state of a file now, given its line in the base. */
export function hostState(entry: Entry, known: BaseFile | undefined): Promise<string> | string {
  return known?.[2] === stampOf(entry) ? known[1] : fileState(entry.source, entry.stats);
}

/** The addresses of a repository's remotes, without credentials. */
export async function remotesOf(folder: string): Promise<string[]> {
  const signal = AbortSignal.timeout(60_000);
  if ((await placeInRepository(folder, signal)) !== '') return [];
  const listing = ['config', '--local', '--includes', '-z', '--get-regexp', '^remote\\..*\\.(push)?url$'];
  const settings = entriesOf(await gitIn(folder, signal)(listing, { allow: [1] }));
  return settings
    .flatMap((setting) => parseRepository(setting.slice(setting.indexOf('\n') + 1))?.url ?? [])
    .slice(0, 100);
}
