import { chmodSync, copyFileSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  asFile,
  contentIdOf,
  indexInfoOf,
  joinPath,
  linkTargetOf,
  listOfNames,
  lookAt,
  namesIn,
  nearest,
  onDisk,
  parentOf,
  pathFrom,
  treeEntryOf,
  treeIn,
} from '../../src/protocol/file-state.js';
import type { BaseRepository, FileChange, PendingChange, TreeEdit } from '../../src/protocol/project.js';
import { unfilterable } from './filters.js';
import type { Changed } from './findings.js';
import type { Git } from './git.js';
import { groupBy, type Project } from './project.js';
import { skippedAmong } from './work.js';

type Entries = Map<string, string>;

const GITLINK = '160000';
const MAX_CLEANED_BYTES = 1024 ** 2;

export interface Uncommitted {
  uncommitted: TreeEdit[];
  pending: PendingChange[];
  /** The blobs that these name, and that are not a file's bytes as they are. */
  blobs: string[];
}

/** Turns files into what git would store, through an index that holds only them: the project's own may be large. */
class Cleaner {
  readonly blobs = new Set<string>();

  constructor(
    private readonly project: Project,
    private readonly format: string,
    private readonly committed: Entries,
  ) {}

  /** `states` has each file's path from the top of `git`. */
  async clean(git: Git, states: Map<string, string>): Promise<Entries> {
    if (states.size === 0) return new Map();
    using scratch = this.project.places.scratch();
    const run = async (index: string, paths: string[], flags: string[]): Promise<Entries> => {
      const apart = git.with({ GIT_INDEX_FILE: join(scratch.path, index) });
      // Git goes by what is committed to tell a file's line endings and, where it is told to, its mode.
      const seeds = paths.flatMap((path): TreeEdit[] => {
        const entry = this.committed.get(path);
        return entry && !entry.startsWith(GITLINK) ? [[path, entry]] : [];
      });
      if (seeds.length > 0)
        await apart.text(['update-index', '-z', '--index-info'], { input: indexInfoOf(seeds, this.format) });
      const adding = ['update-index', '--add', '--remove', '--replace', ...flags, '-z', '--stdin'];
      await apart.text(adding, { input: listOfNames(paths) });
      return treeIn(await apart.bytes(['ls-files', '-z', '-s']), 'index');
    };
    const entries = await run('ids', [...states.keys()], ['--info-only']);
    const converted = [...entries].filter(([path, entry]) => entry.slice(7) !== contentIdOf(states.get(path)));
    const needed = converted.flatMap(([path, entry]) => (entry === this.committed.get(path) ? [] : [path]));
    for (const [path, entry] of needed.length > 0 ? await run('objects', needed, []) : []) {
      entries.set(path, entry);
      this.blobs.add(entry.slice(7));
    }
    return entries;
  }

  /** The same for files as they were in the base. One whose contents are lost is left out. */
  async cleanOriginals(git: Git, states: Map<string, string>): Promise<Entries> {
    if (states.size === 0) return new Map();
    using scratch = this.project.places.scratch();
    const laid = new Map<string, string>();
    const lay = (path: string, write: (file: string | Buffer) => void): void => {
      mkdirSync(onDisk(dirname(join(scratch.path, path))), { recursive: true });
      write(onDisk(join(scratch.path, path)));
    };
    const byContents = groupBy(states, ([, state]) => contentIdOf(state));
    for (const [path, state] of byContents.get(undefined) ?? []) {
      lay(path, (file) => symlinkSync(onDisk(linkTargetOf(state) ?? ''), file));
      laid.set(path, state);
    }
    for await (const [id, bytes] of this.project.readOriginals([...byContents.keys()].flatMap((id) => id ?? []))) {
      for (const [path, state] of byContents.get(id) ?? []) {
        lay(path, (file) => writeFileSync(file, bytes));
        chmodSync(onDisk(join(scratch.path, path)), state.startsWith('x') ? 0o755 : 0o644);
        laid.set(path, state);
      }
    }
    const folders = new Set(['']);
    for (const path of laid.keys())
      for (let each = parentOf(path); each !== ''; each = parentOf(each)) folders.add(each);
    for (const rules of Array.from(folders, (folder) => joinPath(folder, '.gitattributes'))) {
      const from = onDisk(join(git.folder, rules));
      if (!laid.has(rules) && existsSync(from)) lay(rules, (file) => copyFileSync(from, file));
    }
    return await this.clean(git.with({}, scratch.path), laid);
  }
}

async function pathsBetween(git: Git, from: string | null, to: string | null): Promise<string[]> {
  if (from === to) return [];
  const a = from ?? (await git.emptyTree());
  const b = to ?? (await git.emptyTree());
  return namesIn(await git.bytes(['diff-tree', '-r', '-z', '--name-only', '--no-renames', a, b]));
}

/**
 * What a repository that the host gave has not committed. `changes` are its own changed files, and `all` the project's
 * repositories. The cost follows the change: no path is looked at unless the rig, its commits or the host changed it.
 */
export async function uncommittedIn(
  project: Project,
  git: Git,
  state: Changed & { given: BaseRepository },
  changes: FileChange[],
  all: Changed[],
): Promise<Uncommitted> {
  const { tree } = project;
  const { path: top, head, given } = state;
  const own = new Map(changes.map((change) => [pathFrom(top, change.path), change]));
  const givenHead = given.head === head ? head : await git.commitOf(given.head);
  const forked = givenHead === head || !givenHead || !head ? givenHead && head : await git.mergeBase(givenHead, head);
  const committed = new Set(await pathsBetween(git, forked, head));
  const onHost = new Set([...given.differs, ...(await pathsBetween(git, forked, givenHead))]);
  const opaque = await unfilterable(git, given, [...new Set([...own.keys(), ...given.differs])]);
  const nested = all.filter(({ path }) => path !== '' && nearest(path, tree.repositories) === top);

  const paths = [...new Set([...own.keys(), ...committed, ...onHost])].filter((path) => {
    const full = joinPath(top, path);
    return (
      nearest(full, tree.repositories) === top && !tree.unreadable.has(full) && (own.has(path) || !opaque.has(path))
    );
  });
  const inHead = await git.entries(head, [...paths, ...nested.map(({ path }) => pathFrom(top, path))]);
  const fileAt = (path: string): string | null => asFile(own.get(path)?.after ?? tree.stateOf(joinPath(top, path)));
  const skipped = await skippedAmong(
    git,
    paths.filter((path) => !fileAt(path) && !own.has(path) && inHead.has(path)),
  );
  const statesOf = (some: string[], stateOf: (path: string) => string | null): Map<string, string> =>
    new Map(some.flatMap((path): [string, string][] => (stateOf(path) ? [[path, stateOf(path) ?? '']] : [])));

  const cleaner = new Cleaner(project, state.format, inHead);
  const isCommitted = (path: string): boolean => inHead.get(path) === treeEntryOf(fileAt(path) ?? 'f:');
  // The host's untracked data is not read again for each save.
  const isHostsData = (path: string): boolean =>
    !own.has(path) && !inHead.has(path) && (lookAt(join(git.folder, path))?.size ?? 0) > MAX_CLEANED_BYTES;
  const now = await cleaner.clean(
    git,
    statesOf(
      paths.filter((path) => !isCommitted(path) && !isHostsData(path)),
      fileAt,
    ),
  );
  for (const [path, file] of statesOf(paths.filter(isHostsData), fileAt)) now.set(path, treeEntryOf(file));
  const dirtyBefore = statesOf(
    [...own.keys()].filter((path) => onHost.has(path) && !committed.has(path)),
    (path) => asFile(own.get(path)?.before),
  );
  const before = await cleaner.cleanOriginals(git, dirtyBefore);

  const result: Uncommitted = { uncommitted: [], pending: [], blobs: [...cleaner.blobs] };
  for (const path of paths.filter((each) => !skipped.has(each))) {
    const headEntry = inHead.get(path) ?? null;
    const to = isCommitted(path) ? headEntry : (now.get(path) ?? null);
    if (headEntry?.startsWith(GITLINK) && to === null) continue;
    if (to !== headEntry) result.uncommitted.push([path, to]);
    const isOnlyTheHosts = !own.has(path) && (!committed.has(path) || (onHost.has(path) && forked !== givenHead));
    const from = onHost.has(path) && !committed.has(path) ? (before.get(path) ?? null) : headEntry;
    const isLost = dirtyBefore.has(path) && !before.has(path);
    if (isOnlyTheHosts || (from === to && !isLost)) continue;
    const change = { path, from, to, committed: committed.has(path) };
    result.pending.push(isLost || opaque.has(path) ? { ...change, opaque: true } : change);
  }
  for (const { path, head: at } of nested) {
    const recorded = inHead.get(pathFrom(top, path));
    if (at && recorded?.startsWith(GITLINK) && recorded !== `${GITLINK} ${at}`)
      result.uncommitted.push([pathFrom(top, path), `${GITLINK} ${at}`]);
  }
  return result;
}
