import { createWriteStream } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { type ActionResult, RigyardError } from '../../../plugin/index.js';
import {
  type Base,
  type BaseFile,
  FOLLOWED,
  type Followed,
  type FollowRequest,
  type Installation,
  isWithin,
  joinPath,
  nearest,
} from '../../../plugin/project.js';
import { mergedVersions } from './apply-journal.js';
import { writeBase } from './write-base.js';
import { asLines, commitOf, gitIn, type Head, headOf, isPartialClone } from './git.js';
import { hostState, stampOf, withScan } from './host-side.js';
import { asJson, jsonFrom, newBatch, type Pairing, pathList, type RigSide, readBase, textFrom } from './rig-side.js';
import type { Entry, FolderScan } from './folder-scan.js';
import { tarOf } from './tar-of.js';

export interface Synced {
  copied: string[];
  removed: string[];
  /** Changed on both sides, and so left as they are in the rig. */
  conflicts: string[];
}

/** `kept` overwrites after keeping the rig's versions. `unkept` is for a rig that has done no work yet. */
export type Overwrite = false | 'kept' | 'unkept';

type Files = Map<string, BaseFile>;

/** A path that has changed on the host. A state is null where there is no file. */
interface Change {
  path: string;
  entry: Entry | undefined;
  onHost: string | null;
}

const NO_WORKTREE = 'No folder was copied into this rig. Open one with a worktree.';

const FOLLOWING: Record<Followed, string> = {
  followed: "The rig is at the host's commit.",
  own_branch: "The rig stays on its own branch, which is now at the host's commit.",
  ahead: "The rig's commits go on from the host's.",
  apart:
    "The host has new commits, and so has the rig. The host's are at host/HEAD: to take them, run `git merge host/HEAD` in the rig.",
  failed: 'The host has new commits, but git in the rig could not take them. The next sync tries again.',
};

const installed = z.object({ stay: pathList, kept: z.string().max(4096).nullable() });

async function changesOnHost({ entries, leftOut }: FolderScan, files: Files): Promise<Change[]> {
  // A file that has come to hold a secret has not been removed.
  const present = new Set([...entries.map(({ name }) => name), ...leftOut.secret]);
  const changes: Change[] = [...files.keys()]
    .filter((path) => !present.has(path))
    .map((path) => ({ path, entry: undefined, onHost: null }));
  for (const entry of entries) {
    const known = files.get(entry.name);
    const onHost = await hostState(entry, known);
    if (onHost === known?.[1]) known[2] = stampOf(entry);
    else changes.push({ path: entry.name, entry, onHost });
  }
  return changes;
}

function inspect(rig: RigSide, asked: [path: string, onHost: string | null][]): Promise<[string | null, boolean][]> {
  const reply = z.array(z.tuple([z.string().nullable(), z.boolean()])).length(asked.length);
  return asked.length === 0 ? Promise.resolve([]) : jsonFrom(rig, 'inspect', reply, asJson(asked));
}

/** Applies the host's changes, and brings `files` up to date. `kept` says where to find what was overwritten. */
async function applyChanges(
  pairing: Pairing,
  changes: Change[],
  files: Files,
  overwrite: Overwrite,
): Promise<{ synced: Synced; kept?: { inRig: string; onServer: string } }> {
  const { rig } = pairing;
  const isMerged = await mergedVersions(pairing, pairing.rigId);
  const found = await inspect(
    rig,
    changes.map(({ path, onHost }) => [path, onHost]),
  );
  const conflicts = new Set<string>();
  const replacedByFolder = new Set<string>();
  const wanted: (Change & Installation)[] = [];
  const settle = ({ path, entry }: Change, state: string | null): unknown =>
    entry && state ? files.set(path, [path, state, stampOf(entry)]) : files.delete(path);

  for (const [index, change] of changes.entries()) {
    const { path, entry, onHost } = change;
    const [seen = null, hasGoneOn] = found[index] ?? [];
    const inRig = seen === 'blocked' && (!entry || nearest(path, replacedByFolder) !== undefined) ? null : seen;
    const agreed = files.get(path)?.[1] ?? null;
    // The host's file then has all that the rig's has.
    const isUntouched = inRig === agreed || isMerged(path, inRig, agreed);
    if (inRig === onHost || (hasGoneOn && !overwrite)) settle(change, onHost);
    else if (isUntouched || (overwrite && inRig !== 'blocked')) {
      const overwrites = overwrite === 'kept' && !isUntouched && inRig !== null;
      wanted.push({ ...change, expected: inRig, state: onHost, overwrites });
      if (onHost === 'folder' && inRig !== null) replacedByFolder.add(path);
    } else conflicts.add(path);
  }
  if (wanted.length === 0) return { synced: { copied: [], removed: [], conflicts: [...conflicts].sort() } };

  const onServer = wanted.some(({ overwrites }) => overwrites) ? await textFrom(rig, 'keep') : '';
  const batch = newBatch();
  const sent = new Map<string, string>();
  const entries = wanted.flatMap(({ entry }) => entry ?? []);
  // WithVersion now, so that `make` takes them for newer than what it has built.
  if (entries.length > 0)
    await rig(
      'stage',
      tarOf(entries, ({ name }, state) => sent.set(name, state), new Date()),
      { batch },
    );
  const asked = wanted.map(({ path, expected, state, overwrites }) => ({ path, expected, state, overwrites }));
  const reply = await jsonFrom(rig, 'install', installed, asJson(asked), batch);
  const stay = new Set(reply.stay);
  // A folder in which the rig has files of its own stays, and is no conflict.
  const done = wanted.filter(
    ({ path, state, expected }) => !stay.has(path) || (state === null && expected === 'folder'),
  );
  for (const change of done) settle(change, sent.get(change.path) ?? null);
  for (const { path, state, expected } of wanted)
    if (stay.has(path) && (state !== null || expected !== 'folder')) conflicts.add(path);
  const synced = {
    copied: done.filter(({ state }) => state !== null && state !== 'folder').map(({ path }) => path),
    removed: done.filter(({ state, expected }) => state === null && expected !== 'folder').map(({ path }) => path),
    conflicts: [...conflicts].sort(),
  };
  return { synced, kept: reply.kept === null ? undefined : { inRig: reply.kept, onServer } };
}

async function sendCommits(
  pairing: Pairing,
  scratch: string,
  request: Omit<FollowRequest, 'partial'>,
): Promise<Followed> {
  const { folder, signal, rig } = pairing;
  const git = gitIn(join(folder, request.path), signal);
  const known = request.from.head && (await commitOf(git, request.from.head));
  const packing = ['pack-objects', '-q', '--revs', '--missing=allow-any', '--delta-base-offset', '--stdout'];
  const source = join(scratch, 'pack');
  const batch = newBatch();
  const input = asLines([request.to.head, ...(known ? [`^${known}`] : [])]);
  await pipeline(git.output(packing, { input }), createWriteStream(source));
  await rig('stage', tarOf([{ name: 'pack', source, stats: await lstat(source) }]), { batch });
  return jsonFrom(rig, 'follow', z.enum(FOLLOWED), asJson({ ...request, partial: await isPartialClone(git) }), batch);
}

/** Brings each of the host's repositories up to date in the rig. Gives where each now is, and what became of it. */
async function followRepositories(
  pairing: Pairing,
  scan: FolderScan,
  scratch: string,
  base: Base,
): Promise<{ heads: Map<string, Head>; followed: Map<string, Followed> }> {
  const heads = new Map<string, Head>();
  const followed = new Map<string, Followed>();
  for (const path of scan.repositories) {
    const git = gitIn(join(pairing.folder, path), pairing.signal);
    const to = scan.copiedHeads.get(path) ?? (await headOf(git));
    const given = base.repositories.find((each) => each.path === path);
    const from = { head: given?.head ?? null, branch: given?.branch ?? null };
    const gitFolder = joinPath(path, '.git');
    const [[inRig] = []] = given ? [] : await inspect(pairing.rig, [[gitFolder, null]]);
    if (inRig === null) {
      await pairing.rig('unpack', tarOf(scan.histories.filter(({ name }) => isWithin(name, gitFolder))));
    } else if (to.head !== null && (to.head !== from.head || to.branch !== from.branch)) {
      followed.set(path, await sendCommits(pairing, scratch, { path, from, to: { ...to, head: to.head } }));
    }
    if (followed.get(path) !== 'failed') heads.set(path, to);
    else if (given) heads.set(path, from.head && (await commitOf(git, from.head)) ? from : to);
  }
  return { heads, followed };
}

export const countsOf = ({ copied, removed }: Synced): string =>
  `Files copied: ${copied.length}. Removed: ${removed.length}.`;

/** Copies the host's later edits into the rig. What only the rig has changed or made stays. */
export async function syncWorktree(
  pairing: Pairing,
  overwrite: Overwrite,
): Promise<ActionResult<Synced & { kept_in?: string }>> {
  const base = await readBase(pairing.rig);
  if (!base) throw new RigyardError('invalid', NO_WORKTREE);
  const files: Files = new Map(base.files.map((line) => [line[0], line]));
  const isNew = (path: string): boolean => !base.repositories.some((each) => each.path === path);
  const { synced, kept, followed, withheld } = await withScan(pairing, isNew, async (scan, scratch) => {
    const changes = await changesOnHost(scan, files);
    const applied = await applyChanges(pairing, changes, files, overwrite);
    const repositories = await followRepositories(pairing, scan, scratch, base);
    await writeBase(pairing, scan, [...files.values()], repositories.heads, base);
    return { ...applied, ...repositories, withheld: scan.leftOut.secret.filter((path) => files.has(path)) };
  });

  const { copied, removed, conflicts } = synced;
  const top = followed.get('');
  const summary = [
    countsOf(synced),
    conflicts.length > 0 &&
      `Changed on both sides, and left as they are in the rig: ${conflicts.length}. With overwrite, the host's versions replace them.`,
    kept && `Copies of the rig's own versions are in the rig, in the folder that is named below. ${kept.onServer}`,
    withheld.length > 0 && `Not copied again, since they now hold a secret: ${withheld.length}.`,
    top && FOLLOWING[top],
  ];
  const lines = Object.entries({ conflict: conflicts, secret: withheld, removed, copied }).flatMap(([what, paths]) =>
    paths.map((path) => `${what}: ${path}`),
  );
  const nested = [...followed].flatMap(([path, how]) => (path === '' ? [] : [`${path}: ${FOLLOWING[how]}`]));
  return {
    summary: summary.filter(Boolean).join(' ').trim(),
    guestTexts: [
      { label: 'kept in', text: kept?.inRig ?? '' },
      { label: 'repositories', text: nested.join('\n') },
      { label: 'files', text: lines.join('\n') },
    ],
    fields: { ...synced, ...(kept && { kept_in: kept.inRig }) },
    record: { copied: copied.length, removed: removed.length, conflicts: conflicts.length },
  };
}
