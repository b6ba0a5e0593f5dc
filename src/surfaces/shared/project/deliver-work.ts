import { messageOf, RigyardError } from '../../../plugin/index.js';
import {
  asFile,
  contentIdOf,
  type FileChange,
  joinPath,
  listOfNames,
  namesIn,
  nearest,
  parentOf,
  type RepositoryWork,
} from '../../../plugin/project.js';
import { Applier } from './apply.js';
import { ApplyJournal } from './apply-journal.js';
import { createRepository, type Delivered, deliverRepository } from './deliver-repository.js';
import { commitOf, gitIn, gitPath } from './git.js';
import { type HostPaths, isPlainPath } from './host-paths.js';
import { withScan } from './host-side.js';
import { borrowFile, type Merged, Merger } from './merge.js';
import { Report } from './report.js';
import { refPartOf } from './rig-refs.js';
import type { Sink } from './rig-side.js';
import type { Archive } from './work-archive.js';
import { sendDiff } from './work-diff.js';

export interface Destination {
  /** Undefined for a rig that has no host folder: its files then come as a diff. */
  paths: HostPaths | undefined;
  rigId: string;
  /** What the names of its refs start with. */
  prefix: string;
  apply: boolean;
  /** Whether commits that fail git's checks fail the whole. Otherwise they are named, and the files come all the same. */
  strict: boolean;
  diff: Sink | undefined;
}

export class CommitsRefused extends RigyardError {
  constructor(cause: unknown) {
    const detail =
      "The rig's commits failed git's checks, and none was kept. `rigyard carry-back RIG --apply` brings its files without them.";
    // Git quotes names from the objects.
    super('action_failed', detail, messageOf(cause));
  }
}

const isFileChange = ({ before, after }: FileChange): boolean => asFile(before) !== asFile(after);
const hasHistory = ({ is_new, head, given, refs, pack }: RepositoryWork): boolean =>
  refs.length + pack.length > 0 || (head !== null && (is_new || head !== given));

/** A rig has a part of a repository without the rules of the folders above, so the host applies those. */
async function ignoredAbove({ host, place }: HostPaths, changes: FileChange[]): Promise<Set<string>> {
  const git = gitIn(host.folder, host.signal);
  if (!place || (await git(['check-ignore', '.'], { allow: [1] })) !== '') return new Set();
  const made = changes.flatMap(({ path, before, after }) =>
    before === null ? [`./${path}${after === 'folder' ? '/' : ''}`] : [],
  );
  const checking = ['check-ignore', '--no-index', '-z', '--stdin'];
  // It stops at a path that lies behind a link.
  const ignored = namesIn(await git.bytes(checking, { input: listOfNames(made), allow: [1, 128] }));
  return new Set(ignored.map((path) => path.replace(/^\.\/|\/$/g, '')));
}

/** The changes that may come to the host. The rest are named. */
async function admissible(
  { contents }: Archive,
  files: FileChange[],
  paths: HostPaths | undefined,
  report: Report,
): Promise<FileChange[]> {
  const safe = files.filter(({ path, after }) => {
    const id = contentIdOf(after);
    if (!(paths ? paths.allows(path, after) : isPlainPath(path, after))) report.leave(path, 'unsafe');
    else if (id && !contents.has(id)) report.leave(path, 'damaged');
    else return true;
    return false;
  });
  const ignored = paths ? await ignoredAbove(paths, safe) : new Set<string>();
  const folders = new Set(safe.flatMap(({ path, after }) => (after === 'folder' ? [path] : [])));
  for (const path of ignored)
    if (!ignored.has(parentOf(path))) report.leave(folders.has(path) ? `${path}/` : path, 'ignored');
  return safe.filter(({ path }) => !ignored.has(path));
}

async function mergeAll(
  archive: Archive,
  { paths, rigId, apply }: Destination,
  changes: FileChange[],
  journal: ApplyJournal | undefined,
): Promise<Merged[]> {
  if (!paths)
    return changes.map((each) => ({ ...each, onHost: each.before, outcome: 'clean', result: asFile(each.after) }));
  // The diff goes to the rig's agent, so it may show only files that a sync would send it.
  let sendable: Promise<Set<string>> | undefined;
  const scan = (): Promise<Set<string>> =>
    withScan(
      paths.host,
      () => false,
      async ({ entries }) => new Set(entries.map(({ name }) => name)),
    );
  const mayRead = async (path: string): Promise<boolean> => apply || (await (sendable ??= scan())).has(path);
  const merger = new Merger(archive, paths, rigId, mayRead);
  const merged: Merged[] = [];
  for (const change of changes) {
    const each = await merger.merge(change, journal?.lastApplied(change));
    if (!apply && !each.in_repository) await merger.borrowOriginal(each);
    const isHidden = each.outcome === 'conflict' && each.before === null && !(await mayRead(each.path));
    merged.push(isHidden ? { ...each, withheld: true } : each);
  }
  return merged;
}

/** What stands for the top repository when the rig has none: its files then go on top of the host's head. */
async function standInForTop({ host }: HostPaths): Promise<RepositoryWork> {
  const git = gitIn(host.folder, host.signal);
  const [head, format] = await Promise.all([commitOf(git, 'HEAD'), git(['rev-parse', '--show-object-format'])]);
  const lists = { refs: [], shallow: [], uncommitted: [], staged: [], pending: [], pack: [], lfs: [] };
  return {
    path: '',
    format: format === 'sha256' ? format : 'sha1',
    is_new: true,
    given: head,
    head,
    branch: null,
    ...lists,
  };
}

/** Gives each repository's refs to the host's own at its path or, if there is none, to the top one. */
async function deliverRepositories(
  archive: Archive,
  { prefix, strict }: Destination,
  paths: HostPaths,
  merged: Merged[],
  report: Report,
): Promise<void> {
  const { repositories } = archive.work;
  const { signal } = paths.host;
  const hasTop = await paths.isRepository('');
  const top = gitIn(paths.host.folder, signal);
  const borrow = (path: string, id: string): Promise<void> => borrowFile(archive, paths, path, id);
  // A linked worktree has its refs in common with its repository.
  const stores = new Set(hasTop ? [await gitPath(top, 'objects')] : []);
  for (const work of repositories.filter((each) => each.path !== '' && (hasHistory(each) || each.pending.length > 0))) {
    const nested = `${prefix}nested/${refPartOf(work.path)}/`;
    const git = (await paths.isRepository(work.path)) ? gitIn(paths.full(work.path), signal) : undefined;
    const store = git && (await gitPath(git, 'objects'));
    const target = git ? { git, prefix: stores.has(store ?? '') ? nested : prefix } : { git: top, prefix: nested };
    if (store) stores.add(store);
    if (!git && (!hasTop || !work.is_new)) continue;
    const delivered = await deliverRepository({ archive, work, ...target, borrow }).catch(() =>
      signal.throwIfAborted(),
    );
    if (delivered) report.repositories.push({ ...delivered, isOwn: git !== undefined });
  }
  if (!hasTop) return;

  const looseFor = (topWork: RepositoryWork): Merged[] => {
    const accounted = new Set(report.repositories.flatMap(({ path, isOwn }) => (isOwn ? [path] : [])));
    if (!topWork.is_new) accounted.add('');
    const tops = new Set(repositories.map(({ path }) => path));
    return merged.filter(({ path, in_repository }) => !in_repository || !accounted.has(nearest(path, tops) ?? '/'));
  };
  const attempt = (work: RepositoryWork): Promise<Delivered> =>
    deliverRepository({ archive, work, git: top, prefix, loose: looseFor(work), borrow });
  const own = repositories.find(({ path }) => path === '');
  const delivered = await (own &&
    attempt(own).catch((error: unknown) => {
      signal.throwIfAborted();
      if (strict) throw new CommitsRefused(error);
    }));
  if (delivered) report.repositories.unshift({ ...delivered, isOwn: true });
  else if (merged.length > 0) {
    const standIn = await attempt(await standInForTop(paths)).catch(() => signal.throwIfAborted());
    if (standIn) report.repositories.unshift({ ...standIn, isOwn: true, standsIn: true });
  }
}

/** A `.git` at the top of a part of a repository would cut that part off from the rest. */
async function createRepositories(archive: Archive, prefix: string, paths: HostPaths, report: Report): Promise<void> {
  for (const work of archive.work.repositories.filter(({ is_new }) => is_new)) {
    const { path } = work;
    const isFree =
      path === '' ? paths.place === undefined : paths.allows(path) && (await paths.stateOf(path)) === 'folder';
    if (!isFree || (await paths.stateOf(joinPath(path, '.git'))) !== null) continue;
    const made = await createRepository(paths.full(path), paths.host.signal, { archive, work, prefix }).catch(
      () => undefined,
    );
    if (made) report.created.push(path);
  }
}

/** Brings an archive's work to the host, and tells what became of each part. */
export async function deliverWork(archive: Archive, destination: Destination, signal: AbortSignal): Promise<Report> {
  const { paths, rigId, prefix, apply, diff } = destination;
  const report = new Report(archive.work.left);
  const journal = paths && apply ? await ApplyJournal.open(paths, rigId) : undefined;
  const { files, taken_back = [] } = archive.work;
  const changes = await admissible(archive, files, paths, report);
  const merged = (report.files = await mergeAll(archive, destination, changes.filter(isFileChange), journal));
  const folders = changes.filter(({ before, after }) => before === 'folder' || after === 'folder');
  if (paths) await deliverRepositories(archive, destination, paths, merged, report);
  if (paths && journal) {
    const given = taken_back.filter((each) => journal.lastApplied(each) !== undefined);
    const reverted = await mergeAll(archive, destination, await admissible(archive, given, paths, report), journal);
    await new Applier(archive, paths, rigId, report, journal).apply([...merged, ...reverted], folders);
    await createRepositories(archive, prefix, paths, report);
  } else {
    if (diff) await sendDiff(archive, report, paths?.place ?? '', diff, signal);
    const filled = new Set(
      [...archive.work.files, ...archive.work.left].map(({ path }) => parentOf(path.replace(/\/$/, ''))),
    );
    for (const { path, after } of folders)
      if (after === 'folder' && !filled.has(path) && (await paths?.stateOf(path)) !== 'folder')
        report.leave(`${path}/`, 'empty');
  }

  const hasTop = paths?.place === '';
  for (const work of archive.work.repositories.filter(hasHistory)) {
    const isThere = report.repositories.some(({ path, standsIn }) => path === work.path && !standsIn);
    if (isThere || report.created.includes(work.path)) continue;
    const hadPlace = work.path === '' ? hasTop : await paths?.isRepository(work.path);
    report.leave(
      joinPath(work.path, '.git'),
      hadPlace || (apply && (work.path !== '' || !paths?.place)) ? 'refused' : 'history',
    );
  }
  const inRefs = report.repositories.some(({ path }) => path === '');
  report.isOnHost = apply || inRefs || merged.every(({ outcome }) => outcome === 'present');
  return report;
}
