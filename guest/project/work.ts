import { createHash } from 'node:crypto';
import { copyFileSync, existsSync } from 'node:fs';
import {
  asFile,
  contentIdOf,
  isWithin,
  joinPath,
  lookAt,
  nameOf,
  namesIn,
  nearest,
  onDisk,
  parentOf,
  pathFrom,
  treeEntryOf,
} from '../../src/protocol/file-state.js';
import type { BaseRepository, FileChange } from '../../src/protocol/project.js';
import type { Changed, Found, RepositoryState } from './findings.js';
import type { Git } from './git.js';
import { groupBy, type Project } from './project.js';
import { readRepository } from './repository.js';
import { findShelved, isOnlyFetched, isStillSubmodule } from './submodules.js';

/** What the last carry-backs took. */
interface Carried {
  mark: string | null;
  states: Record<string, string[]>;
}

const KEPT_STATES = 3;
const MAX_KEPT_BYTES = 1024 ** 2;
/** Refs that say nothing of what the rig has made. */
const NOT_WORK = /^(remotes|prefetch|bisect|rewritten)\//;

export const loadCarried = ({ places }: Project): Carried =>
  (places.load('carried') as Carried | undefined) ?? { mark: null, states: {} };

/** Those of these paths that git does not expect on disk, as in a sparse checkout. */
export async function skippedAmong(git: Git, paths: string[]): Promise<Set<string>> {
  const listed = await git.about(paths, ['ls-files', '-z', '-t']);
  // Each starts with a letter and a space.
  const skipped = listed.toString('latin1').match(/(?<=(^|\0)S )[^\0]*\0/g) ?? [];
  return new Set(namesIn(Buffer.from(skipped.join(''), 'latin1')));
}

async function stateIn(git: Git, entry: string): Promise<string | null> {
  const [mode, id = ''] = entry.split(' ');
  if (mode === '120000') return `l:${nameOf(await git.bytes(['cat-file', 'blob', id]))}`;
  return mode === '160000' || id.length !== 40 ? null : `${mode === '100755' ? 'x' : 'f'}:${id}`;
}

/**
 * A tracked file can be absent without having been removed: a secret that was held back, or one outside a sparse
 * checkout. Such a file counts as being what the given commit has.
 */
async function allowForAbsent(git: Git, given: BaseRepository, changes: FileChange[]): Promise<FileChange[]> {
  const differs = new Set(given.differs);
  const own = ({ path }: FileChange): string => pathFrom(given.path, path);
  const appeared = changes.filter((each) => each.before === null && asFile(each.after) && !differs.has(own(each)));
  const [tracked, skipped] = await Promise.all([
    // The rig's user may have pruned that commit.
    git.entries(given.head, appeared.map(own)).catch(() => new Map<string, string>()),
    skippedAmong(git, changes.filter(({ before, after }) => asFile(before) && after === null).map(own)),
  ]);
  for (const change of appeared) {
    const entry = tracked.get(own(change));
    if (entry) change.before = await stateIn(git, entry);
  }
  return changes.filter((each) => each.before !== each.after && !(each.after === null && skipped.has(own(each))));
}

function ownPartOf(project: Project, state: RepositoryState): Changed {
  const given = project.base?.repositories.find(({ path }) => path === state.path);
  const givenRefs = new Set(given?.refs);
  const givenStaged = new Set(given?.staged);
  const refs = state.refs.filter(([name, id]) => !NOT_WORK.test(name) && !givenRefs.has(`${id} ${name}`));
  const isOnlyStaged = state.staged.some(([path, entry]) => {
    if (entry === null || entry.startsWith('160000') || givenStaged.has(entry.slice(7))) return false;
    const file = asFile(project.tree.stateOf(joinPath(state.path, path)));
    return file === null || treeEntryOf(file).slice(7) !== entry.slice(7);
  });
  const isKnown =
    state.head === null || state.head === given?.head || given?.refs.some((ref) => ref.startsWith(`${state.head} `));
  return {
    ...state,
    given,
    refs,
    staged: isOnlyStaged ? state.staged : [],
    upstream: state.refs.flatMap(([name, id]) => (name.startsWith('remotes/') ? [id] : [])),
    hasWork: refs.length > 0 || isOnlyStaged || !isKnown,
  };
}

function markOf(files: FileChange[], repositories: Changed[], failed: string[]): string | null {
  const changed = files.filter(({ before, after }) => asFile(before) !== asFile(after));
  const working = repositories.filter(({ hasWork }) => hasWork);
  if (changed.length + working.length + failed.length === 0) return null;
  const facts = [
    changed.map(({ path, after }) => [path, after]),
    working.map(({ path, head, refs, staged }) => [path, head, refs, staged]),
    failed,
  ];
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex');
}

/** Finds what the rig has made or changed. Once `gitSignal` aborts, it makes do with the files. */
export async function findWork(project: Project, gitSignal = project.signal): Promise<Found> {
  await project.refresh(false, gitSignal);
  const { tree, known } = project;
  if (known.work) return known.work;
  const failed: string[] = [];
  const attempt = <T>(path: string, work: Promise<T>): Promise<T | undefined> =>
    work.catch(() => {
      project.signal.throwIfAborted();
      return void failed.push(path);
    });

  const states: RepositoryState[] = [];
  for (const path of [...tree.repositories].sort()) {
    const state =
      known.repositories?.find((each) => each.path === path && !each.unwatched) ??
      (await attempt(path, readRepository(project, path, gitSignal)));
    if (state) states.push(state);
  }
  project.shelved = (await attempt('', findShelved(project, states, gitSignal))) ?? new Map();
  const shelved: RepositoryState[] = [];
  for (const path of project.shelved.keys()) {
    const state = await attempt(path, readRepository(project, path, gitSignal));
    if (state) shelved.push({ ...state, staged: [] });
  }
  const [repositories, fetched, emptied]: [Changed[], string[], string[]] = [[], [], []];
  for (const state of [...states, ...shelved].map((each) => ownPartOf(project, each))) {
    if (!(await attempt(state.path, isOnlyFetched(project, state, gitSignal)))) repositories.push(state);
    else if (tree.repositories.has(state.path)) fetched.push(state.path);
  }
  for (const { path } of project.base?.repositories.filter((each) => !tree.repositories.has(each.path)) ?? []) {
    if (await attempt(path, isStillSubmodule(project, path, gitSignal))) emptied.push(path);
    else if (!project.shelved.has(path) && (path === '' || tree.stateOf(path) === 'folder')) failed.push(path);
  }

  const isOwn = (path: string): boolean =>
    !fetched.some((folder) => isWithin(path, folder)) &&
    !(tree.stateOf(path) === null && emptied.some((folder) => isWithin(path, folder)));
  const changes = [...tree.changed]
    .filter(isOwn)
    .map((path) => ({ path, before: tree.baseOf(path), after: tree.stateOf(path) }));
  const files: FileChange[][] = [];
  for (const [top, own] of groupBy(changes, ({ path }) => nearest(path, tree.repositories))) {
    const given = repositories.find(({ path }) => path === top)?.given;
    files.push(
      (given && (await attempt(given.path, allowForAbsent(project.git(given.path, gitSignal), given, own)))) ?? own,
    );
  }
  const sorted = withoutSparseFolders(files.flat(), changes).sort((a, b) => (a.path < b.path ? -1 : 1));
  const work = { files: sorted, repositories, failed, mark: markOf(sorted, repositories, failed) };
  const isStable = failed.length === 0 && !states.some(({ unwatched }) => unwatched);
  project.known = { repositories: states, work: isStable ? work : undefined };
  return work;
}

/** A folder that came or went only with files that are no change is none either. */
function withoutSparseFolders(kept: FileChange[], all: FileChange[]): FileChange[] {
  if (kept.length === all.length) return kept;
  const own = new Set(kept);
  const above = new Set<string>();
  for (const { path } of all.filter((each) => !own.has(each)))
    for (let folder = parentOf(path); folder !== ''; folder = parentOf(folder)) above.add(folder);
  return kept.filter(({ path, before, after }) => asFile(before) !== asFile(after) || !above.has(path));
}

/** Notes that the host has this work. Its files are remembered, so that a later change merges with what the host took. */
export function noteCarried(
  project: Project,
  mark: string | null,
  files: [path: string, state: string | null][],
): void {
  const { places, originals } = project;
  const before = loadCarried(project);
  const states = new Map(Object.entries(before.states));
  for (const [path, state] of files) {
    const older = states.get(path)?.filter((each) => each !== state) ?? [];
    states.set(path, [...(state === null ? [] : [state]), ...older].slice(0, KEPT_STATES));
    const id = contentIdOf(state);
    const file = places.inProject(path);
    const stats = lookAt(file);
    // One that has changed since is found out by its id when it is read.
    if (id && stats?.isFile() && stats.size <= MAX_KEPT_BYTES && !existsSync(originals.single(id)))
      copyFileSync(onDisk(file), originals.single(id));
  }
  places.save('carried', JSON.stringify({ mark: mark ?? before.mark, states: Object.fromEntries(states) }));
}

/** Once a sync has agreed on a file, what the host took of it before is no longer a version to merge from. */
export function forgetAgreed(project: Project, isAgreed = (path: string) => !project.tree.changed.has(path)): void {
  const { mark, states } = loadCarried(project);
  const open = Object.entries(states).filter(([path]) => !isAgreed(path));
  if (open.length < Object.keys(states).length)
    project.places.save('carried', JSON.stringify({ mark, states: Object.fromEntries(open) }));
}
