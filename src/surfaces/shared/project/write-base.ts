import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  asFile,
  type Base,
  type BaseFile,
  type BaseRepository,
  contentIdOf,
  joinPath,
  lookAt,
  MAX_ORIGINAL_BYTES,
  namesIn,
  nearest,
  pathFrom,
  READ_PLAIN_FILE,
  treeEntryOf,
  treeIn,
} from '../../../plugin/project.js';
import { type Git, gitIn, type Head } from './git.js';
import { asJson, jsonFrom, newBatch, type Pairing, pathList } from './rig-side.js';
import type { FolderScan } from './folder-scan.js';

/** The tracked files that the host has removed. Not those that it only held back, or has outside a sparse checkout. */
async function removedAmong(git: Git, folder: string, paths: string[]): Promise<string[]> {
  const absent = paths.filter((path) => lookAt(join(folder, path))?.isDirectory() ?? true);
  if (absent.length === 0) return [];
  const listed = new Set(namesIn(await git.bytes(['ls-files', '-z', '-t'])));
  return absent.filter((path) => !listed.has(`S ${path}`));
}

/** `own` has the states of the repository's own files, by their paths in it. */
async function describeRepository(
  { folder, signal }: Pairing,
  at: Head & { path: string },
  own: ReadonlyMap<string, string>,
  before: BaseRepository | undefined,
): Promise<BaseRepository> {
  const top = join(folder, at.path);
  const git = gitIn(top, signal);
  const staging = at.head ? ['diff-index', '--cached', '--no-renames', at.head] : ['ls-files', '-s'];
  const [tree, refs, staged, filters] = await Promise.all([
    at.head ? git.bytes(['ls-tree', '-r', '-z', at.head]) : Buffer.alloc(0),
    git.lines(['for-each-ref', '--format=%(objectname) %(refname:lstrip=1)']),
    git.lines(staging),
    git.lines(['config', '--name-only', '--get-regexp', '^filter\\..*\\.(clean|process)$'], { allow: [1] }),
  ]);
  const committed = treeIn(tree);
  const missing = [...committed].flatMap(([path, entry]) =>
    own.has(path) || entry.startsWith('160000') ? [] : [path],
  );
  const changed = [...own].flatMap(([path, state]) => (committed.get(path) === treeEntryOf(state) ? [] : [path]));
  const given = refs.filter((ref) => !/^\w+ (rigs\/|stash$)/.test(ref));
  return {
    ...at,
    refs: [...new Set([...(before?.refs ?? []), ...given])],
    differs: [...changed, ...(await removedAmong(git, top, missing))],
    staged: [...new Set([...(before?.staged ?? []), ...staged.map((line) => line.split(' ')[at.head ? 3 : 1] ?? '')])],
    filters: [...new Set(filters.map((key) => key.replace(/^filter\.|\.\w+$/g, '')))],
  };
}

/** Sends the contents of these files, unless the rig has them, and gives where it keeps each. */
async function sendOriginals(
  { rig }: Pairing,
  scan: FolderScan,
  files: BaseFile[],
  kept: Base['originals'],
): Promise<Base['originals']> {
  const entries = new Map(scan.entries.map((entry) => [entry.name, entry]));
  const originals: Base['originals'] = {};
  const unsent = new Map<string, string>();
  for (const [path, state] of files) {
    const id = contentIdOf(state);
    const entry = entries.get(path);
    const place = id && kept[id];
    if (id && place) originals[id] = place;
    else if (id && entry?.stats.isFile() && entry.stats.size <= MAX_ORIGINAL_BYTES) unsent.set(id, entry.source);
  }
  const batch = newBatch();
  async function* contents(): AsyncGenerator<Buffer> {
    let offset = 0;
    let held: Buffer[] = [];
    for (const [id, source] of unsent) {
      // One that has changed since is found out by its id when it is read.
      const bytes = await readFile(source, { flag: READ_PLAIN_FILE }).catch(() => Buffer.alloc(0));
      originals[id] = [batch, offset, bytes.length];
      offset += bytes.length;
      held.push(bytes);
      if (held.length < 64 && bytes.length < 64 * 1024) continue;
      yield Buffer.concat(held);
      held = [];
    }
    yield Buffer.concat(held);
  }
  if (unsent.size > 0) await rig('keep_originals', contents(), { batch });
  return originals;
}

/**
 * Tells the rig what it and the host now agree on: these files, and each repository at that head. Gives the files that
 * the rig's git passes over, since it lacks their filter.
 */
export async function writeBase(
  pairing: Pairing,
  scan: FolderScan,
  files: BaseFile[],
  heads: ReadonlyMap<string, Head>,
  before?: Base,
): Promise<string[]> {
  const owned = new Map(Array.from(heads.keys(), (path) => [path, new Map<string, string>()]));
  const uncommitted = new Set<string>();
  for (const [path, state] of files.filter(([, each]) => asFile(each))) {
    const top = nearest(path, heads);
    if (top === undefined) uncommitted.add(path);
    else owned.get(top)?.set(pathFrom(top, path), state);
  }
  const repositories: BaseRepository[] = [];
  for (const [path, head] of heads) {
    const earlier = before?.repositories.find((each) => each.path === path);
    const repository = await describeRepository(pairing, { path, ...head }, owned.get(path) ?? new Map(), earlier);
    for (const each of repository.differs) uncommitted.add(joinPath(path, each));
    repositories.push(repository);
  }
  const lacking = files.filter(([path]) => uncommitted.has(path));
  const originals = await sendOriginals(pairing, scan, lacking, before?.originals ?? {});
  return jsonFrom(
    pairing.rig,
    'write_base',
    pathList,
    asJson({ format: 2, files, repositories, originals } satisfies Base),
  );
}
