import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { namesIn } from '../../src/protocol/file-state.js';
import type { TreeEdit } from '../../src/protocol/project.js';
import type { RepositoryState } from './findings.js';
import { Git } from './git.js';
import type { Project } from './project.js';

/** So that the same work gives the same commit. */
const SAME_EACH_TIME = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Rigyard'],
    [`GIT_${role}_EMAIL`, 'rigyard@rigyard.invalid'],
    [`GIT_${role}_DATE`, '@946684800 +0000'],
  ]),
);

/** Where a merge or a rebase keeps the edits that it has set aside. */
const AUTOSTASHES = ['MERGE_AUTOSTASH', 'rebase-merge/autostash', 'rebase-apply/autostash'];

const linesOf = (path: string): string[] =>
  existsSync(path) ? readFileSync(path, 'latin1').split('\n').filter(Boolean) : [];

async function stagedIn(git: Git, head: string | null): Promise<TreeEdit[]> {
  const flags = ['--cached', '-z', '--no-renames', '--ita-invisible-in-index', '--diff-filter=u'];
  const fields = namesIn(await git.bytes(['diff-index', ...flags, head ?? (await git.emptyTree())]));
  return fields.flatMap((field, index): TreeEdit[] => {
    if (index % 2 === 1) return [];
    const [, mode, , id, status] = field.split(' ');
    return [[fields[index + 1] ?? '', status === 'D' ? null : `${mode} ${id}`]];
  });
}

/** The head of each other worktree, and a commit of what is uncommitted there. */
async function linkedWork(project: Project, git: Git, signal: AbortSignal): Promise<[string, string][]> {
  const refs: [string, string][] = [];
  const listed = await git.lines(['worktree', 'list', '--porcelain']);
  for (const folder of listed.flatMap((line) => (line.startsWith('worktree ') ? [line.slice(9)] : []))) {
    if (folder === git.folder || !existsSync(join(folder, '.git'))) continue;
    using scratch = project.places.scratch();
    const linked = Git.at(project.host, signal, folder);
    const own = await linked.text(['rev-parse', '--absolute-git-dir']);
    const name = `worktrees/${basename(own).replace(/^\./, '')}`;
    const head = await linked.commitOf('HEAD');
    if (existsSync(join(own, 'index'))) copyFileSync(join(own, 'index'), join(scratch.path, 'index'));
    const apart = linked.with({ GIT_INDEX_FILE: join(scratch.path, 'index'), ...SAME_EACH_TIME });
    await apart.text(['add', '-A']);
    const tree = await apart.text(['write-tree']);
    if (head) refs.push([`${name}/head`, head]);
    if (tree === (head ? await apart.text(['rev-parse', `${head}^{tree}`]) : await apart.emptyTree())) continue;
    const making = ['commit-tree', '--no-gpg-sign', ...(head ? ['-p', head] : []), '-m', 'Uncommitted work', tree];
    refs.push([`${name}/uncommitted`, await apart.text(making)]);
  }
  return refs;
}

/** The commits that were made with no branch checked out, and then left. Only the head's log still names them. */
async function abandonedIn(git: Git, gitFolder: string): Promise<[string, string][]> {
  const log = linesOf(join(gitFolder, 'logs/HEAD'));
  const left = log.flatMap((line, index) => {
    const id = /\tcheckout: moving from ([0-9a-f]{40,64}) to /.exec(line)?.[1];
    return id && index > 0 && !log[index - 1]?.includes('\tcheckout: ') ? [id] : [];
  });
  if (left.length === 0) return [];
  const input = left.map((id) => `${id}\n`).join('');
  const unheld = new Set(await git.lines(['rev-list', '--ignore-missing', '--stdin', '--not', '--all'], { input }));
  return [...new Set(left)].filter((id) => unheld.has(id)).map((id) => [`detached/${id.slice(0, 12)}`, id]);
}

export async function readRepository(project: Project, path: string, signal: AbortSignal): Promise<RepositoryState> {
  const git = project.git(path, signal);
  const asked = ['--show-object-format', '--git-dir', '--git-common-dir', '-q', '--verify', 'HEAD'];
  const [[format, own = '', common = '', head = null], listed] = await Promise.all([
    git.lines(['rev-parse', ...asked], { allow: [1] }),
    git.lines(['for-each-ref', '--format=%(objectname) %(refname) %(HEAD)']),
  ]);
  const gitFolder = resolve(git.folder, own);
  const commonFolder = resolve(git.folder, common);
  const rows = listed.map((line) => line.split(' '));
  const refs = rows.flatMap(([id = '', name = '']): [string, string][] =>
    name === 'refs/stash' ? [] : [[name.replace(/^refs\//, ''), id]],
  );
  const hasLinked = existsSync(join(commonFolder, 'worktrees'));
  const [stashes, staged, linked, abandoned] = await Promise.all([
    refs.length < rows.length ? git.lines(['rev-list', '--walk-reflogs', 'refs/stash']) : [],
    stagedIn(git, head),
    hasLinked ? linkedWork(project, git, signal) : [],
    abandonedIn(git, gitFolder),
  ]);
  const setAside = [...stashes, ...AUTOSTASHES.flatMap((name) => linesOf(join(gitFolder, name)))];
  const unborn = head === null ? await git.text(['symbolic-ref', '-q', 'HEAD'], { allow: [1] }) : '';
  return {
    path,
    format: format === 'sha256' ? 'sha256' : 'sha1',
    head,
    branch: rows.find(([, , isHead]) => isHead === '*')?.[1] ?? (unborn || null),
    shallow: linesOf(join(commonFolder, 'shallow')),
    commonFolder,
    refs: [...refs, ...setAside.map((id, index): [string, string] => [`stash/${index}`, id]), ...linked, ...abandoned],
    staged,
    unwatched:
      hasLinked || !commonFolder.startsWith(`${project.places.project}/`) || !/\/\.git(\/|$)/.test(commonFolder),
  };
}
