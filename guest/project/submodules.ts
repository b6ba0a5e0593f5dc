import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { joinPath, nearest, pathFrom, treeIn } from '../../src/protocol/file-state.js';
import type { Changed, RepositoryState } from './findings.js';
import type { Project } from './project.js';

/** A submodule that the rig has only fetched is no work, and the host can fetch it as well. */
export async function isOnlyFetched(project: Project, state: Changed, signal: AbortSignal): Promise<boolean> {
  if (state.given || state.path === '' || !state.commonFolder.includes('/.git/modules/')) return false;
  const git = project.git(state.path, signal);
  const own = await git.text(['rev-list', '-n1', '--all', '--not', '--remotes', '--tags']);
  return own === '' && (project.shelved.has(state.path) || (await git.text(['status', '--porcelain'])) === '');
}

/** By its name, each git folder below a repository's `modules`. A name may have slashes. */
function modulesIn(folder: string, name = ''): [name: string, folder: string][] {
  if (!existsSync(folder)) return [];
  if (existsSync(join(folder, 'HEAD'))) return [[name, folder]];
  const below = readdirSync(folder, { withFileTypes: true }).filter((each) => each.isDirectory());
  return below.flatMap((each) => modulesIn(join(folder, each.name), joinPath(name, each.name)));
}

/** `git rm` and `git submodule deinit` leave a submodule's commits in its parent's git folder. Gives each such folder, by its path. */
export async function findShelved(
  project: Project,
  states: RepositoryState[],
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const inUse = new Set(states.map(({ commonFolder }) => commonFolder));
  const absent = project.base?.repositories.filter(({ path }) => !project.tree.repositories.has(path)) ?? [];
  const shelved = new Map<string, string>();
  for (const { path: top, commonFolder } of states) {
    for (const [name, folder] of modulesIn(join(commonFolder, 'modules')).filter(([, each]) => !inUse.has(each))) {
      const git = project.git(top, signal).with({ GIT_DIR: folder });
      const had = await git.present(absent.flatMap(({ head }) => head ?? []));
      const given =
        absent.find(({ path }) => path === joinPath(top, name)) ??
        absent.find(({ head }) => head && had.includes(head));
      const path = given?.path ?? joinPath(top, name);
      if (!project.tree.repositories.has(path)) shelved.set(path, folder);
    }
  }
  return shelved;
}

/** Whether the folder is empty only because its submodule is no longer checked out. Its files were then not removed. */
export async function isStillSubmodule(project: Project, path: string, signal: AbortSignal): Promise<boolean> {
  const top = path === '' ? undefined : nearest(path, project.tree.repositories);
  if (top === undefined) return false;
  const name = pathFrom(top, path);
  const listed = treeIn(await project.git(top, signal).about([name], ['ls-files', '-z', '-s']), 'index');
  return listed.get(name)?.startsWith('160000') ?? false;
}
