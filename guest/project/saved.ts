import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asFile, contentIdOf, linkTargetOf, nearest, pathFrom, treeEntryOf } from '../../src/protocol/file-state.js';
import type { Installation, SavedFile } from '../../src/protocol/project.js';
import { type Amendment, noteAmendments } from './amendments.js';
import { wholeBase } from './base.js';
import { passOverUnfilterable } from './filters.js';
import { groupBy, type Project } from './project.js';
import { install, stateOf } from './sync.js';
import { forgetAgreed } from './work.js';

/** Past either, the base is written whole, which frees the contents of earlier saves. */
const MAX_AMENDMENTS = 2000;
const MAX_AMENDED_BYTES = 64 * 1024 ** 2;

type Saved = SavedFile & { bytes: Buffer };

function stage(staging: string, { path, state, mode = 0o644, bytes }: Saved): void {
  if (state === null) return;
  const draft = join(staging, path);
  mkdirSync(state === 'folder' ? draft : dirname(draft), { recursive: true });
  const target = linkTargetOf(state);
  if (target !== undefined) return symlinkSync(target, draft);
  if (state !== 'folder') writeFileSync(draft, bytes);
  chmodSync(draft, mode);
}

/** The paths that are not as their repository's given head has them. A path outside any repository counts too. */
async function differing(project: Project, files: Saved[]): Promise<Set<string>> {
  const repositories = new Map(project.base?.repositories.map((each) => [each.path, each]));
  const found = new Set<string>();
  for (const [top, own] of groupBy(files, ({ path }) => nearest(path, repositories))) {
    const given = top === undefined ? undefined : repositories.get(top);
    const nameOf = ({ path }: Saved): string => pathFrom(top ?? '', path);
    const git = project.git(top ?? '');
    // An image may have no git.
    const committed = await git.entries(given?.head ?? null, own.map(nameOf)).catch(() => new Map<string, string>());
    const changed = own.filter((each) => {
      const file = asFile(each.state);
      return committed.get(nameOf(each)) !== (file === null ? undefined : treeEntryOf(file));
    });
    for (const { path } of changed) found.add(path);
    if (given) await passOverUnfilterable(git, { ...given, differs: changed.map(nameOf) }).catch(() => []);
  }
  return found;
}

async function agreeOn(project: Project, batch: string, files: Saved[]): Promise<void> {
  const differs = await differing(project, files);
  const kept: Buffer[] = [];
  let offset = 0;
  const amendments = files.map(({ path, state, bytes }): Amendment => {
    if (!differs.has(path) || !contentIdOf(state)) return { path, state, differs: differs.has(path) };
    kept.push(bytes);
    offset += bytes.length;
    return { path, state, differs: true, original: [batch, offset - bytes.length, bytes.length] };
  });
  if (kept.length > 0) writeFileSync(project.originals.batch(batch), Buffer.concat(kept));
  noteAmendments(project.places, amendments);
  project.amend(amendments);
  forgetAgreed(project, (path) => files.some((each) => each.path === path));
  const keptBytes = project.amendments.reduce((sum, { original }) => sum + (original?.[2] ?? 0), 0);
  if (project.amendments.length > MAX_AMENDMENTS || keptBytes > MAX_AMENDED_BYTES) wholeBase(project);
}

/** Installs the files that the rig has not changed itself. All else is `left` for a whole sync to rule on. */
export async function takeSaved(
  project: Project,
  batch: string,
  sent: SavedFile[],
): Promise<{ changed: string[]; left: string[] }> {
  if (!project.base) return { changed: [], left: sent.map(({ path }) => path) };
  const files = sent
    .filter(({ path, state }) => state !== project.tree.baseOf(path))
    .map((file): Saved => ({ ...file, bytes: Buffer.from(file.base64 ?? '', 'base64') }));
  using staging = project.places.scratch();
  const wanted: Installation[] = [];
  const left = new Set<string>();
  for (const file of files) {
    const { path, state } = file;
    const expected = await stateOf(project, path);
    if (expected === state) continue;
    if (expected === project.tree.baseOf(path) && expected !== 'folder') {
      stage(staging.path, file);
      wanted.push({ path, expected, state, overwrites: false });
    } else left.add(path);
  }
  for (const path of (await install(project, staging.path, wanted)).stay) left.add(path);
  const agreed = files.filter(({ path }) => !left.has(path));
  if (agreed.length > 0) await agreeOn(project, batch, agreed);
  return { changed: wanted.flatMap(({ path }) => (left.has(path) ? [] : [path])), left: [...left] };
}
