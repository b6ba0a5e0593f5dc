import { chmodSync, cpSync, mkdirSync, readlinkSync, rmdirSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { contentIdOf, fileState, lookAt, nearest, parentOf, pathFrom } from '../../src/protocol/file-state.js';
import type { Installation } from '../../src/protocol/project.js';
import { installDraft } from '../install-draft.js';
import { giveTo, makeFolder } from '../ownership.js';
import type { Project } from './project.js';
import { loadCarried } from './work.js';

/** A path below what is no longer a folder is in the way, not absent. */
export async function stateOf({ places }: Project, path: string): Promise<string | null> {
  for (let folder = parentOf(path); folder !== ''; folder = parentOf(folder))
    if (lookAt(places.inProject(folder))?.isDirectory() === false) return 'blocked';
  const stats = lookAt(places.inProject(path));
  return stats ? fileState(places.inProject(path), stats) : null;
}

/** Whether the rig has merged the host's commit, and that has the file as the host does now. */
async function hasMerged(project: Project, path: string, onHost: string | null): Promise<boolean> {
  const given = project.base?.repositories.find((each) => each.path === nearest(path, project.tree.repositories));
  if (!given?.head) return false;
  const git = project.git(given.path);
  const name = pathFrom(given.path, path);
  const committed = (await git.entries(given.head, [name])).get(name)?.slice(7);
  if (committed !== contentIdOf(onHost) || (onHost !== null && !committed)) return false;
  // The base of a file that was left alone lags behind that commit.
  return (
    given.differs.includes(name) && committed !== undefined && git.isAncestor(given.head, await git.commitOf('HEAD'))
  );
}

/** For each path and the host's state of it: the rig's state, and whether the rig has gone on from the host's. */
export async function inspect(project: Project, asked: [string, string | null][]): Promise<[string | null, boolean][]> {
  const carried = new Map(Object.entries(loadCarried(project).states));
  const found: [string | null, boolean][] = [];
  for (const [path, onHost] of asked) {
    const state = await stateOf(project, path);
    const isDisputed = state !== onHost && state !== project.tree.baseOf(path);
    const wasCarried = onHost !== null && carried.get(path)?.includes(onHost);
    found.push([state, isDisputed && (wasCarried || (await hasMerged(project, path, onHost).catch(() => false)))]);
  }
  return found;
}

/**
 * Moves staged files into the project, and removes what the host has. Gives the paths that it left alone, since the rig
 * changed them meanwhile or has files of its own below them, and the folder that has what was overwritten.
 */
export async function install(
  project: Project,
  staging: string,
  changes: Installation[],
): Promise<{ stay: string[]; kept: string | null }> {
  const { places } = project;
  const stay = new Set<string>();
  const kept = places.inState('replaced', new Date().toISOString().replaceAll(/[-:]/g, ''));
  const isFile = (state: string | null): boolean => contentIdOf(state) !== undefined;
  // Deepest first, so that a folder is empty by its turn.
  for (const { path, expected, state, overwrites } of changes.toSorted((a, b) => b.path.length - a.path.length)) {
    const file = places.inProject(path);
    const now = await stateOf(project, path);
    if (now !== expected && !(now === 'blocked' && expected === null)) stay.add(path);
    if (stay.has(path) || expected === null) continue;
    if (overwrites && expected !== 'special') {
      mkdirSync(dirname(join(kept, path)), { recursive: true });
      cpSync(file, join(kept, path), { recursive: true, verbatimSymlinks: true });
    }
    try {
      if (expected === 'folder' && overwrites && state !== null) rmSync(file, { recursive: true });
      else if (expected === 'folder') rmdirSync(file);
      else if (!isFile(expected) || !isFile(state)) unlinkSync(file);
    } catch {
      stay.add(path);
    }
  }
  for (const { path, state } of changes.toSorted((a, b) => a.path.length - b.path.length)) {
    if (state === null || stay.has(path)) continue;
    const draft = join(staging, path);
    const file = places.inProject(path);
    const stats = lookAt(draft);
    if (!stats || nearest(path, stay) !== undefined) {
      stay.add(path);
      continue;
    }
    const owner = makeFolder(stats.isDirectory() ? file : dirname(file));
    if (stats.isSymbolicLink()) {
      symlinkSync(readlinkSync(draft), file);
      giveTo(owner, file);
    } else if (stats.isFile()) {
      giveTo(owner, draft);
      await installDraft(draft, file);
    }
    if (!stats.isSymbolicLink()) chmodSync(file, stats.mode & 0o777);
  }
  return { stay: [...stay], kept: changes.some(({ path, overwrites }) => overwrites && !stay.has(path)) ? kept : null };
}
