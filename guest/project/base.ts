import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync } from 'node:fs';
import {
  asFile,
  contentIdOf,
  joinPath,
  lookAt,
  nearest,
  onDisk,
  pathFrom,
  treeEntryOf,
  treeIn,
} from '../../src/protocol/file-state.js';
import { type Base, type BaseFile, type BaseRepository, MAX_ORIGINAL_BYTES } from '../../src/protocol/project.js';
import { folded, forgetAmendments, loadAmendments } from './amendments.js';
import { passOverUnfilterable } from './filters.js';
import { NO_BASE, type Project } from './project.js';
import { readRepository } from './repository.js';
import { stateOf } from './sync.js';
import { findWork } from './work.js';

/** The base of a machine that was saved in format 1. Its states hold the SHA-1 of a file's bytes alone, in base64url. */
interface FirstBase {
  format?: undefined;
  head: string | null;
  files: BaseFile[];
}

/** No contents have this id. */
const UNKNOWN_ID = '0'.repeat(40);

function saveBase(project: Project, base: Base, json: string | Buffer): void {
  const { places, originals, amendments } = project;
  // First, since they must never be applied to a later base. Without them, the next sync finds both sides alike.
  forgetAmendments(places);
  places.save('base', json);
  const batches = amendments.flatMap(({ original }) => (original ? [original[0]] : []));
  originals.dropBatches(project.base ?? NO_BASE, base, batches);
  project.useBase(base);
}

/** The base with all its amendments, which it then writes whole. */
export function wholeBase(project: Project): Base | undefined {
  if (project.base && project.amendments.length > 0) {
    const base = folded(project.base, project.amendments);
    saveBase(project, base, JSON.stringify(base));
  }
  return project.base;
}

/** A sync has read the base and writes it back, and another caller may have sent saved files in between. */
export async function withLaterSaves(project: Project, base: Base): Promise<Base> {
  const later = [];
  for (const each of project.amendments) if ((await stateOf(project, each.path)) === each.state) later.push(each);
  return later.length === 0 ? base : folded(base, later);
}

/** Takes on a base from the host. Gives the files that git will pass over, since the rig lacks their filter. */
export async function agree(
  project: Project,
  base: Base,
  json: string | Buffer = JSON.stringify(base),
): Promise<string[]> {
  const { places, originals, base: before } = project;
  for (const { path } of base.repositories) originals.pinPacks(places.inProject(joinPath(path, '.git')));
  saveBase(project, base, json);
  const passedOver: string[] = [];
  for (const given of base.repositories) {
    // An image may have no git.
    const paths = await passOverUnfilterable(project.git(given.path), given).catch(() => []);
    passedOver.push(...paths.map((path) => joinPath(given.path, path)));
  }
  // Now, so that the rig's close finds the work done.
  await project.refresh(before === undefined);
  await findWork(project);
  return passedOver;
}

/** A repository as it would have been given, with these files. It keeps the originals that its head lacks. */
async function describe(
  project: Project,
  path: string,
  head: string | null,
  files: BaseFile[],
): Promise<BaseRepository> {
  const { refs, branch } = await readRepository(project, path, project.signal);
  const committed =
    head === null ? new Map<string, string>() : treeIn(await project.git(path).bytes(['ls-tree', '-r', '-z', head]));
  const differs = files.flatMap(([name, state]) => {
    const isOwn = asFile(state) && nearest(name, project.tree.repositories) === path;
    return isOwn && committed.get(pathFrom(path, name)) !== treeEntryOf(state) ? [pathFrom(path, name)] : [];
  });
  return { path, head, branch, refs: refs.map(([name, id]) => `${id} ${name}`), differs, staged: [], filters: [] };
}

function keepOriginals(project: Project, paths: string[]): void {
  for (const path of paths) {
    const id = contentIdOf(project.tree.stateOf(path));
    const file = project.places.inProject(path);
    if (id && (lookAt(file)?.size ?? 0) <= MAX_ORIGINAL_BYTES) copyFileSync(onDisk(file), project.originals.single(id));
  }
}

/** Makes a fresh clone the base. */
export async function agreeOnClone(project: Project): Promise<void> {
  const { tree } = project;
  await project.refresh(false);
  const files = Array.from(tree.changed, (path): BaseFile => [path, tree.stateOf(path) ?? '', '']);
  const given = await describe(project, '', await project.git('').commitOf('HEAD'), files);
  keepOriginals(project, given.differs);
  await agree(project, { ...NO_BASE, files, repositories: [given] });
}

async function migrate(project: Project, { head, files: old }: FirstBase): Promise<void> {
  const { tree, places } = project;
  const digestOf = (bytes: Buffer): string => createHash('sha1').update(bytes).digest('base64url');
  project.useBase({ ...NO_BASE, files: old });
  await project.refresh(false);
  const git = project.git('');
  const given = tree.repositories.has('') ? await git.commitOf(head) : null;
  const committed = await git.entries(
    given,
    old.map(([path]) => path),
  );
  const files: BaseFile[] = [];
  for (const [path, state] of old) {
    const digest = contentIdOf(state);
    const now = contentIdOf(tree.stateOf(path));
    let id = digest && now && digestOf(readFileSync(places.inProject(path))) === digest ? now : undefined;
    const blob = committed.get(path)?.slice(7);
    if (
      digest &&
      !id &&
      blob?.length === UNKNOWN_ID.length &&
      digestOf(await git.bytes(['cat-file', 'blob', blob])) === digest
    )
      id = blob;
    files.push([path, digest ? state.slice(0, 2) + (id ?? UNKNOWN_ID) : state, '']);
  }
  const repositories = given === null ? [] : [await describe(project, '', given, files)];
  // Which of its branches the host gave is not known, so each counts as the rig's own.
  for (const each of repositories)
    each.refs = each.refs.filter((ref) => ref.startsWith(`${given} `) || ref.includes(' remotes/'));
  keepOriginals(project, repositories[0]?.differs ?? files.map(([path]) => path));
  await agree(project, { ...NO_BASE, files, repositories });
}

/** Reads the base that is on disk, as a new agent or new code must. */
export async function loadBase(project: Project): Promise<void> {
  const stored = project.places.load('base') as Base | FirstBase | undefined;
  if (stored?.format === 2) {
    project.useBase(stored);
    project.amend(loadAmendments(project.places));
  } else if (stored) await migrate(project, stored);
}
