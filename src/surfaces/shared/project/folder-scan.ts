import { constants, existsSync, type Stats } from 'node:fs';
import { access, lstat, mkdtemp, readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { formatSize, LIMITS, RigyardError } from '../../../plugin/index.js';
import { isWithin, joinPath, listOfNames, lookAt, namesIn, nearest, pathFrom } from '../../../plugin/project.js';
import { entriesOf, type Git, gitIn, type Head, headOf, placeInRepository } from './git.js';
import { rebuildHistory } from './history.js';
import { isSecretFile, isSecretFolder } from './secrets.js';

export interface Entry {
  /** From the top of the copy. */
  name: string;
  source: string;
  stats: Stats;
}

export interface ScanOptions {
  /** For the git folders that are built. */
  scratch: string;
  needsHistory(path: string): boolean;
  privateFolders: readonly string[];
  include: readonly string[];
  signal: AbortSignal;
  /** Called just before a folder is listed. */
  onFolder?(name: string): void;
}

/** A folder with ignore rules of its own: the top, a submodule or a nested repository. Paths are from there. */
interface Tree {
  folder: string;
  prefix: string;
  git: Git;
  ignored: Set<string>;
  tracked: Set<string>;
  secrets: string[];
}

type Why = 'ignored' | 'secret' | 'uncopyable' | 'private';

/** Decides what of a host folder goes into a rig, before any of it is sent. */
export class FolderScan {
  readonly entries: Entry[] = [];
  /** The files of the git folders that were built for the copy. */
  readonly histories: Entry[] = [];
  /** The folders that are the top of a repository. */
  readonly repositories: string[] = [];
  /** Where each history that was built stands. The host may have moved on since. */
  readonly copiedHeads = new Map<string, Head>();
  readonly leftOut: Record<Why, string[]> = { ignored: [], secret: [], uncopyable: [], private: [] };
  readonly committedSecrets: string[] = [];
  hadCredentials = false;
  insideRepository = false;
  private bytes = 0;
  private readonly trees = new Map<string, Tree>();
  /** The folders that stay behind but for a path that is to be included, and why. */
  private readonly enteredOnly = new Map<string, Why>();
  private readonly atOnce = pLimit(16);

  constructor(private readonly options: ScanOptions) {}

  async addTree(folder: string, prefix = ''): Promise<void> {
    const { scratch, signal } = this.options;
    const made = await mkdtemp(join(scratch, 'git-'));
    let git = gitIn(folder, signal);
    const place = await placeInRepository(folder, signal);
    const isTop = place === '';
    const isPart = Boolean(place) && (await git(['check-ignore', '.'], { allow: [1] })) === '';
    if (isPart && prefix === '') this.insideRepository = true;
    if (!isTop && !isPart) {
      // An empty repository lends git's reading of .gitignore to a plain folder.
      await gitIn(made, signal)(['init', '-q', '--template=']);
      git = gitIn(folder, signal, { GIT_DIR: join(made, '.git'), GIT_WORK_TREE: folder });
    }
    const list = async (...flags: string[]): Promise<Set<string>> =>
      new Set(entriesOf(await git(['ls-files', '-z', ...flags])).map((path) => path.replace(/\/$/, '')));
    const ignored = await list('--others', '--ignored', '--exclude-standard', '--directory');
    const tree: Tree = { folder, prefix, git, ignored, tracked: await list(), secrets: [] };
    this.trees.set(prefix, tree);
    if (isTop) this.repositories.push(prefix);
    await this.walk(tree, '');
    if (!isTop || !this.options.needsHistory(prefix)) return;

    const history = await rebuildHistory(folder, join(made, '.git'), tree.secrets, signal, (path) =>
      this.options.include.some((each) => isWithin(join(prefix, path), each)),
    );
    this.copiedHeads.set(prefix, await headOf(gitIn(made, signal)));
    this.hadCredentials ||= history.hadCredentials;
    this.committedSecrets.push(...history.committedSecrets.map((path) => join(prefix, path)));
    for (const path of (await readdir(made, { recursive: true })).sort()) {
      const source = join(made, path);
      this.add({ name: join(prefix, path), source, stats: await lstat(source) }, this.histories);
    }
  }

  /** Asks git about paths that may have come since the scan. Gives those that its rules ignore. */
  async noteIgnored(names: readonly string[]): Promise<Set<string>> {
    const ignored = new Set<string>();
    for (const tree of this.trees.values()) {
      const own = names.filter((name) => this.treeOf(name) === tree).map((name) => pathFrom(tree.prefix, name));
      const untracked = own.filter((path) => !tree.tracked.has(path));
      if (untracked.length === 0) continue;
      // Without the dot, git would take a name that starts with a colon for a pattern.
      const input = listOfNames(untracked.map((path) => `./${path}`));
      const matched = await tree.git.bytes(['check-ignore', '--no-index', '-z', '--stdin'], { input, allow: [1] });
      for (const path of untracked) tree.ignored.delete(path);
      for (const path of namesIn(matched).map((each) => each.slice(2))) {
        tree.ignored.add(path);
        ignored.add(join(tree.prefix, path));
      }
    }
    return ignored;
  }

  /** What a path is now, or why it stays behind. Undefined if it is not there. */
  async judgeAgain(name: string): Promise<Stats | Why | undefined> {
    const tree = this.treeOf(name);
    if (!tree) return undefined;
    const path = pathFrom(tree.prefix, name);
    const verdict = await this.judge(tree, path);
    return typeof verdict === 'string' && !lookAt(join(tree.folder, path)) ? undefined : verdict;
  }

  private treeOf(name: string): Tree | undefined {
    return this.trees.get(nearest(name, this.trees) ?? '');
  }

  private async walk(tree: Tree, below: string): Promise<void> {
    this.options.onFolder?.(joinPath(tree.prefix, below));
    const files = (await readdir(join(tree.folder, below))).sort().filter((file) => file !== '.git');
    const paths = files.map((file) => join(below, file));
    const judged = await Promise.all(
      paths.map((path) => this.atOnce(async () => [path, await this.judge(tree, path)] as const)),
    );
    for (const [path, stats] of judged) {
      this.options.signal.throwIfAborted();
      const name = join(tree.prefix, path);
      const source = join(tree.folder, path);
      if (typeof stats === 'string') {
        this.leftOut[stats].push(name);
        if (stats === 'secret') tree.secrets.push(path);
        continue;
      }
      this.add({ name, source, stats });
      if (!stats.isDirectory()) continue;
      await (existsSync(join(source, '.git')) ? this.addTree(source, name) : this.walk(tree, path));
    }
  }

  /** What a file is, or why it stays behind. */
  private async judge(tree: Tree, path: string): Promise<Stats | Why> {
    const source = join(tree.folder, path);
    if (this.options.privateFolders.includes(source)) return 'private';
    const name = join(tree.prefix, path);
    const { include } = this.options;
    const isNamed = include.some((each) => isWithin(name, each));
    const leadsToNamed = include.some((each) => isWithin(each, name));
    const why = tree.ignored.has(path) ? 'ignored' : this.enteredOnly.get(dirname(name));
    if (why && !isNamed && !leadsToNamed) return why;
    try {
      const stats = await lstat(source);
      if (stats.isSymbolicLink()) return stats;
      if (!stats.isFile() && !stats.isDirectory()) return 'uncopyable';
      await access(source, stats.isFile() ? constants.R_OK : constants.R_OK | constants.X_OK);
      const secret = stats.isFile() ? await isSecretFile(source, stats, tree.tracked.has(path)) : isSecretFolder(path);
      if (isNamed) return stats;
      if (leadsToNamed && stats.isDirectory() && (why || secret)) this.enteredOnly.set(name, why ?? 'secret');
      return this.enteredOnly.has(name) || !(why || secret) ? stats : (why ?? 'secret');
    } catch {
      return 'uncopyable'; // It is not ours to read, has gone, or has a name that is not UTF-8.
    }
  }

  private add(entry: Entry, list = this.entries): void {
    list.push(entry);
    if (entry.stats.isFile()) this.bytes += entry.stats.size;
    if (this.bytes <= LIMITS.worktreeBytes && this.entries.length + this.histories.length <= LIMITS.worktreeFiles)
      return;
    const limit = `${formatSize(LIMITS.worktreeBytes)} and ${LIMITS.worktreeFiles} files`;
    throw new RigyardError(
      'too_large',
      `worktree: it is past the limit of ${limit}. Name what is not needed in .gitignore.`,
    );
  }
}
