import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { lookAt } from '../../src/protocol/file-state.js';
import { giveTo, type Owner, ownerIn } from '../ownership.js';

/** A file's time comes from a clock that lags by up to a tick. */
const LAG_MS = 50;
/** These hold only files, and thousands of them. */
const OBJECT_FOLDER = /\/objects\/[0-9a-f]{2}$/;

/** A `.git` that is a file names the true folder, which may share most of its files with another. */
function foldersOf(gitPath: string): string[] {
  const follow = (file: string, from: string): string =>
    resolve(from, readFileSync(file, 'utf8').replace(/^gitdir: |\r?\n$/g, ''));
  const own = lookAt(gitPath)?.isFile() ? follow(gitPath, join(gitPath, '..')) : gitPath;
  return lookAt(join(own, 'commondir')) ? [follow(join(own, 'commondir'), own)] : [own];
}

function giveNewFiles(folder: string, owner: Owner, since: number): void {
  const isChanged = (lookAt(folder)?.mtimeMs ?? 0) >= since;
  if (!isChanged && OBJECT_FOLDER.test(folder)) return;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (isChanged && lookAt(path)?.uid === 0) giveTo(owner, path);
    if (entry.isDirectory()) giveNewFiles(path, owner, since);
  }
}

/**
 * Git runs as root, which can read a repository whoever owns its parts. What it has written there since then goes to
 * the repository's owner, who could otherwise commit no more.
 */
export function returnToOwner(gitPath: string, since: number): void {
  try {
    for (const folder of foldersOf(gitPath)) {
      const owner = ownerIn(folder);
      if (owner) giveNewFiles(folder, owner, since - LAG_MS);
    }
  } catch {
    // The rig's user is removing it.
  }
}
