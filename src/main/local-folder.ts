// `rigyard/folder`.
import { existsSync, realpathSync } from 'node:fs';
import { findPlaces } from '../home/places.js';
import { LocalWorktree } from '../surfaces/shared/project/local-worktree.js';

/** A folder of this host, with this process to read it. Rigyard's own home and cache are never a part of it. */
export function localFolder(path: string): LocalWorktree {
  const { home, cache } = findPlaces();
  return new LocalWorktree(
    path,
    [home, cache].map((each) => (existsSync(each) ? realpathSync(each) : each)),
  );
}
