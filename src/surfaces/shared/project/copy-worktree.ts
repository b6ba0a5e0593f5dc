import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { BaseFile } from '../../../plugin/project.js';
import { writeBase } from './write-base.js';
import { stampOf, withScan } from './host-side.js';
import type { Pairing } from './rig-side.js';
import type { FolderScan } from './folder-scan.js';
import { tarOf } from './tar-of.js';

const NAMED = 8;

function listOf(paths: readonly string[]): string {
  const named = paths.slice(0, NAMED).map((path) => JSON.stringify(path.slice(0, 80)));
  return named.join(', ') + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : '');
}

function notesOf(
  { leftOut, committedSecrets, hadCredentials, insideRepository }: FolderScan,
  passedOver: string[],
  missing: string[],
): string[] {
  const lists: [string, string[]][] = [
    ['Left out of the worktree, as secrets', leftOut.secret],
    ["Committed, and so still in git's history", committedSecrets],
    ['Left out of the worktree, as ignored by git', leftOut.ignored],
    ['Left out of the worktree, as unreadable or not files', leftOut.uncopyable],
    ['Named with --include, but not found in the folder', missing],
    ["Left out of the worktree, as Rigyard's own", leftOut.private],
    [
      'The rig lacks the git filter of these files, so git there ignores edits to them. They come back as uncommitted work',
      passedOver,
    ],
  ];
  return [
    ...lists.flatMap(([what, paths]) => (paths.length > 0 ? [`${what}: ${listOf(paths)}.`] : [])),
    ...(leftOut.secret.length > 0
      ? ['To copy a file that was left out as a secret, a person opens the rig with --include PATH.']
      : []),
    ...(hadCredentials ? ["Left out of the worktree: the credentials in git's config."] : []),
    ...(insideRepository ? ['The worktree is only a part of a git repository, so it has no history.'] : []),
  ];
}

/** Copies a host folder into the rig, and says what it left out. It writes nothing in that folder. */
export function copyWorktree(pairing: Pairing): Promise<string[]> {
  return withScan(
    pairing,
    () => true,
    async (scan) => {
      const files: BaseFile[] = [];
      const own = new Set(scan.entries);
      const archive = tarOf([...own, ...scan.histories], (entry, state) => {
        if (own.has(entry)) files.push([entry.name, state, stampOf(entry)]);
      });
      await pairing.rig('unpack', archive);
      const missing = pairing.include.filter((path) => !existsSync(join(pairing.folder, path)));
      return notesOf(scan, await writeBase(pairing, scan, files, scan.copiedHeads), missing);
    },
  );
}
