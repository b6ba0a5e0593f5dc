import { rmSync } from 'node:fs';
import { basename } from 'node:path';
import { listOfNames, namesIn, nearest, parentOf, pathFrom } from '../../src/protocol/file-state.js';
import type { DriverHost } from '../../src/protocol/guest-driver.js';
import type { Base } from '../../src/protocol/project.js';
import { type Amendment, amended } from './amendments.js';
import type { Found, RepositoryState } from './findings.js';
import { Git } from './git.js';
import { Originals } from './originals.js';
import type { Places } from './places.js';
import { Tree } from './tree.js';

export const NO_BASE: Base = { format: 2, files: [], repositories: [], originals: {} };

/** A folder that is not git seldom has a .gitignore, and these are never anyone's work. */
const ALWAYS_BUILT = ['node_modules', '__pycache__'];

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(item);
  }
  return groups;
}

/** All that the guest knows of its project folder. Steps use it one at a time. */
export class Project {
  readonly originals: Originals;
  /** That of the step which runs. */
  signal: AbortSignal = new AbortController().signal;
  tree: Tree;
  /** Undefined if the rig was given no project. Its `files` lack the `amendments`, which `tree` has. */
  base: Base | undefined;
  /** The saved files that it has taken since the base was written whole. */
  amendments: Amendment[] = [];
  /** What the last look found. Each is dropped when it may be out of date. */
  known: { repositories?: RepositoryState[]; work?: Found } = {};
  /** By its path, the git folder of each submodule that is no longer checked out. */
  shelved = new Map<string, string>();

  constructor(
    readonly host: DriverHost,
    readonly places: Places,
    private readonly firstProcess: number,
  ) {
    this.originals = new Originals(places);
    this.tree = new Tree(places, firstProcess);
  }

  git(repository: string, signal = this.signal): Git {
    const imageStore = this.tree.repositories.has(repository) ? undefined : this.shelved.get(repository);
    return Git.at(this.host, signal, imageStore ?? this.places.inProject(repository), imageStore);
  }

  /** Rigyard's own repository, on a folder of the project. */
  private ownGit(folder: string, signal: AbortSignal): Git {
    return Git.at(this.host, signal, this.places.inProject(folder), this.originals.gitFolder());
  }

  /** Leaves out those that it no longer has. */
  readOriginals(ids: Iterable<string>): AsyncGenerator<[id: string, bytes: Buffer]> {
    const git = Git.at(this.host, this.signal, '/', this.originals.gitFolder());
    return this.originals.read(this.base ?? NO_BASE, ids, git);
  }

  useBase(base: Base): void {
    this.base = base;
    this.amendments = [];
    this.known = {};
    this.tree.setBase(new Map(base.files.map(([path, state]) => [path, state])));
  }

  /** Its cost does not grow with the number of files. */
  amend(amendments: Amendment[]): void {
    this.base &&= amended(this.base, amendments);
    for (const each of amendments) {
      this.amendments.push(each);
      this.tree.amendBase(each.path, each.state);
    }
    this.known = { repositories: this.known.repositories };
  }

  forgetAll(): void {
    for (const name of ['base', 'amendments', 'carried', 'originals', 'originals.git', 'batches', 'replaced'])
      rmSync(this.places.inState(name), { recursive: true, force: true });
    this.tree[Symbol.dispose]();
    this.tree = new Tree(this.places, this.firstProcess);
    this.base = undefined;
    this.amendments = [];
    this.known = {};
  }

  /** Once `gitSignal` aborts, nothing more is found to be ignored. */
  async refresh(trusting: boolean, gitSignal = this.signal): Promise<void> {
    const { known, signal } = this;
    this.known = {};
    const ignoredAmong = (paths: string[]): Promise<Set<string>> => this.ignored(paths, gitSignal);
    const { files, git } = await this.tree.refresh({ signal, trusting, ignoredAmong });
    if (!git) this.known = files ? { repositories: known.repositories } : known;
  }

  private async ignored(paths: string[], signal: AbortSignal): Promise<Set<string>> {
    const ignored = new Set<string>();
    for (const [top, own] of groupBy(paths, (path) => nearest(path, this.tree.repositories))) {
      const names = new Map(own.map((path) => [pathFrom(top ?? '', path), path]));
      const plainly = async (): Promise<string[]> => [
        ...[...names.keys()].filter((name) => ALWAYS_BUILT.includes(basename(name))),
        // An image may have no git.
        ...(await matchIgnoreRules(this.ownGit(top ?? '', signal), [...names.keys()]).catch(() => [])),
      ];
      const found = await (top === undefined
        ? plainly()
        : ignoredIn(this.git(top, signal), [...names.keys()]).catch(plainly));
      this.signal.throwIfAborted();
      for (const name of found) ignored.add(names.get(name) ?? name);
    }
    return ignored;
  }
}

async function matchIgnoreRules(git: Git, paths: string[]): Promise<string[]> {
  // Without the dot, git would take a name that starts with a colon for a pattern.
  const input = listOfNames(paths.map((path) => `./${path}`));
  const output = await git.bytes(['check-ignore', '--no-index', '-z', '--stdin'], { input, allow: [1] });
  return namesIn(output).map((path) => path.slice(2));
}

/** What git tracks is not ignored, whatever the rules say, and nor is a folder that holds such a file. */
async function ignoredIn(git: Git, paths: string[]): Promise<string[]> {
  const matched = new Set(await matchIgnoreRules(git, paths));
  for (const tracked of namesIn(await git.about([...matched], ['ls-files', '-z'])))
    for (let path = tracked; path !== ''; path = parentOf(path)) matched.delete(path);
  return [...matched];
}
