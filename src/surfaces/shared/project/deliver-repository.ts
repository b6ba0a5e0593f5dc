import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { removeTree } from '../../../plugin/index.js';
import { asFile, joinPath, type RepositoryWork, type TreeEdit } from '../../../plugin/project.js';
import { asLines, commitOf, type Git, gitIn, initRepository } from './git.js';
import { isPlainPath } from './host-paths.js';
import type { Merged } from './merge.js';
import type { Objects } from './objects.js';
import { Quarantine } from './quarantine.js';
import { isRefName, refsUnder, setRigRefs } from './rig-refs.js';
import type { Archive } from './work-archive.js';

export interface Delivery {
  archive: Archive;
  work: RepositoryWork;
  /** The host's repository that takes it. */
  git: Git;
  /** What its refs' names start with there. */
  prefix: string;
  /** Files that no repository of the rig accounts for. They go into this one's uncommitted work, as they are. */
  loose?: readonly Merged[];
  /** Adds the host's own file at that path of the rig to the archive, if it has those contents. */
  borrow?: (path: string, id: string) => Promise<void>;
}

export interface Delivered {
  /** Of the repository in the rig. */
  path: string;
  prefix: string;
  /** By their names below the prefix. */
  refs: Map<string, string>;
  /** The refs of an earlier carry-back that have made way. */
  moved: string[];
  /** Whether the host's branches lack commits of the rig's head, and of its other branches. */
  isHeadNew: boolean;
  areBranchesNew: boolean;
  /** The host's own head holds the rig's. */
  isMerged: boolean;
  /** The rig's head has new commits on top of the host's own. */
  isAhead: boolean;
  /** Has all that `pending` names. */
  objects: Objects;
}

const AUTHOR = ['-c', 'user.name=Rigyard', '-c', 'user.email=rigyard@rigyard.invalid'];
const OWN_KINDS = /^(heads|tags|notes|stash|worktrees|detached)\//;
const MUST_BE_COMMIT = /^(head$|heads\/|stash\/|worktrees\/|detached\/)/;

/** The same work keeps the commit that it has. */
async function commitFor(
  git: Git,
  tree: string,
  head: string | null,
  message: string,
  old: string | undefined,
): Promise<string> {
  if (old && (await git(['rev-parse', `${old}^{tree}`, `${old}^@`])) === [tree, ...(head ? [head] : [])].join('\n'))
    return old;
  return git([...AUTHOR, 'commit-tree', '--no-gpg-sign', ...(head ? ['-p', head] : []), '-m', message, tree]);
}

/**
 * The rig's uncommitted files include those that the host gave it, whose contents it does not send back. Gives the edits
 * without any that the host no longer has either.
 */
async function withContents({ work, borrow }: Delivery, objects: Objects): Promise<TreeEdit[]> {
  const { path: top, uncommitted, pending } = work;
  const own = new Set(pending.map(({ path }) => path));
  const given = uncommitted.filter(([path, entry]) => entry && !entry.startsWith('160000') && !own.has(path));
  for (const [path, entry] of given) await borrow?.(joinPath(top, path), entry?.slice(7) ?? '');
  await objects.storeNamed([
    ...uncommitted.map(([, entry]) => entry),
    ...pending.flatMap(({ from, to }) => [from, to]),
  ]);
  const input = asLines(given.map(([, entry]) => entry?.slice(7) ?? ''));
  const found = given.length > 0 ? await objects.git.lines(['cat-file', '--batch-check=%(objecttype)'], { input }) : [];
  const lost = new Set(given.filter((_, index) => found[index] !== 'blob'));
  return uncommitted.filter((edit) => !lost.has(edit));
}

/** The commits of what is uncommitted, and of what is only staged. */
async function momentaryRefs(delivery: Delivery, objects: Objects): Promise<[string, string][]> {
  const { work, git, prefix, loose = [] } = delivery;
  const { head, pending, uncommitted, staged } = work;
  const isOwn = pending.length + loose.length > 0 || uncommitted.some(([, entry]) => entry?.startsWith('160000'));
  if (!isOwn && staged.length === 0) return [];
  const held = await withContents(delivery, objects);
  const entryOf = await objects.storeStates(loose.map(({ after }) => asFile(after)));
  const plain = (edits: TreeEdit[]): TreeEdit[] => edits.filter(([path]) => isPlainPath(path));
  const edits = [...plain(held), ...loose.map(({ path, after }): TreeEdit => [path, entryOf(asFile(after))])];
  const old = await refsUnder(git, prefix);
  const trees = new Set([head ? await objects.git(['rev-parse', `${head}^{tree}`]) : await objects.treeOf(null, [])]);
  const refs: [string, string][] = [];
  for (const [name, own, message] of [
    ['uncommitted', isOwn ? edits : [], 'Uncommitted work'],
    ['staged', plain(staged), 'Staged work'],
  ] as const) {
    const tree = own.length > 0 ? await objects.treeOf(head, own) : undefined;
    if (!tree || trees.has(tree)) continue;
    trees.add(tree);
    refs.push([name, await commitFor(objects.git, tree, head, message, old.get(name))]);
  }
  return refs;
}

/** Brings one repository's work into one of the host's, as refs. It changes no branch, index or file there. */
export async function deliverRepository(delivery: Delivery): Promise<Delivered> {
  const { archive, work, git, prefix } = delivery;
  const { path, head, given, lfs } = work;
  const bad = work.refs.find(([name]) => !isRefName(name));
  if (bad) throw new Error(`A ref has a name that git does not allow: ${bad[0]}`);
  const onHost = await refsUnder(git, 'refs/');
  const own = work.refs
    .filter(([name, id]) => onHost.get(name) !== id || prefix.includes('/nested/'))
    .map(([name, id]): [string, string] => [OWN_KINDS.test(name) ? name : `other/${name}`, id]);
  const quarantine = await Quarantine.open(git, archive, work);
  const { objects } = quarantine;
  const refs = new Map([...(head ? [['head', head] as const] : []), ...own]);
  const commits = [...refs].flatMap(([name, id]) => (MUST_BE_COMMIT.test(name) ? [id] : []));
  const types = await objects.git.lines(['cat-file', '--batch-check=%(objecttype)'], { input: asLines(commits) });
  if (types.some((type) => type !== 'commit')) throw new Error('A commit is missing, or a branch is not a commit.');
  for (const [name, id] of await momentaryRefs(delivery, objects)) refs.set(name, id);
  await quarantine.admit([...refs.values()]);
  await quarantine.admitLfs(lfs);
  const moved = await setRigRefs(git, prefix, refs);

  const hostHead = await commitOf(git, 'HEAD');
  const hasMore = async (tips: string[], known: string[]): Promise<boolean> =>
    tips.length > 0 &&
    (await git(['rev-list', '-n1', '--ignore-missing', '--stdin', '--not', ...known, '--'], {
      input: asLines(tips),
    })) !== '';
  // The commit that the rig was given is not new, even if the host has since amended it.
  const known = ['--branches', ...[hostHead, given].flatMap((each) => each ?? [])];
  const branches = [...refs].flatMap(([name, id]) => (name.startsWith('heads/') ? [id] : []));
  const [isHeadNew, areBranchesNew, isUnmerged] = await Promise.all([
    hasMore(head ? [head] : [], known),
    hasMore(branches, head ? [...known, head] : known),
    hasMore(head ? [head] : [], hostHead ? [hostHead] : []),
  ]);
  const isAhead = isHeadNew && head !== null && hostHead !== null && !(await hasMore([hostHead], [head]));
  return { path, prefix, refs, moved, isHeadNew, areBranchesNew, isMerged: !isUnmerged, isAhead, objects };
}

/** Makes a repository that the rig made, in a host folder that is none. Its config is git's own, and none of the guest's. */
export async function createRepository(
  folder: string,
  signal: AbortSignal,
  delivery: Omit<Delivery, 'git'>,
): Promise<Delivered> {
  const { format, shallow, branch, head, refs } = delivery.work;
  const gitFolder = join(folder, '.git');
  await mkdir(gitFolder);
  try {
    const git = gitIn(folder, signal);
    await initRepository(git, format);
    if (shallow.length > 0) await writeFile(join(gitFolder, 'shallow'), asLines(shallow));
    const delivered = await deliverRepository({ ...delivery, git });
    const real = refs.filter(([name]) => /^(heads|tags|notes)\//.test(name));
    const input = real.map(([name, id]) => `update ${joinPath('refs', name)}\0${id}\0\0`).join('');
    await git(['update-ref', '--no-deref', '--stdin', '-z'], { input });
    if (branch?.startsWith('refs/heads/') && isRefName(branch)) await git(['symbolic-ref', 'HEAD', branch]);
    else if (head) await git(['update-ref', '--no-deref', 'HEAD', head]);
    if (head) await git(['read-tree', head]);
    return delivered;
  } catch (error) {
    await removeTree(gitFolder);
    throw error;
  }
}
