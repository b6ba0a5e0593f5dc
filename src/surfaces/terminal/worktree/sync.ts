import { z } from 'zod';
import type { WorktreeBase } from '../../../plugin/guest-side.js';
import { type ActionResult, RigyardError } from '../../../plugin/index.js';
import { gitIn, gitOutput } from './git.js';
import { headOf, hostState, stampOf, surveying } from './host-side.js';
import { asJson, jsonFrom, type Pairing, pathList, readBase, textFrom } from './rig-side.js';
import type { Entry } from './survey.js';
import { tarOf } from './tar-of.js';

export interface Synced {
  copied: string[];
  removed: string[];
  /** Changed on both sides, and so left as they are in the rig. */
  conflicts: string[];
}

type Files = Map<string, WorktreeBase['files'][number]>;

/** A path that has changed on the host. A state is null where there is no file. */
interface Change {
  path: string;
  entry: Entry | undefined;
  onHost: string | null;
}

export const NO_WORKTREE = 'No folder was copied into this rig. Open one with a worktree.';

async function changesOnHost(entries: readonly Entry[], files: Files): Promise<Change[]> {
  const present = new Set(entries.map(({ name }) => name));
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

/** Applies the host's changes, and brings `files` up to date. */
async function applyChanges({ rig }: Pairing, changes: Change[], files: Files, overwrite: boolean): Promise<Synced> {
  const reply = z.array(z.string().nullable()).length(changes.length);
  const states = await jsonFrom(rig, 'inspect', reply, asJson(changes.map(({ path }) => path)));
  const conflicts = new Set<string>();
  const wanted: (Change & { inRig: string | null })[] = [];
  const isBelow = (path: string, folders: Iterable<string>): boolean =>
    [...folders].some((each) => path.startsWith(`${each}/`));
  const replacedByFolder = new Set<string>();

  for (const [index, change] of changes.entries()) {
    const { path, entry, onHost } = change;
    const seen = states[index] ?? null;
    const inRig = seen === 'blocked' && (!entry || isBelow(path, replacedByFolder)) ? null : seen;
    if (inRig === onHost) {
      if (entry && onHost) files.set(path, [path, onHost, stampOf(entry)]);
      else files.delete(path);
    } else if (inRig === (files.get(path)?.[1] ?? null) || (overwrite && inRig !== 'blocked')) {
      wanted.push({ ...change, inRig });
      if (onHost === 'folder' && inRig !== null) replacedByFolder.add(path);
    } else conflicts.add(path);
  }

  const inTheWay = wanted.filter(
    ({ onHost, inRig }) => inRig !== null && (onHost === null || [onHost, inRig].includes('folder')),
  );
  // Deepest first, so that a folder is empty by its turn.
  const doomed = inTheWay.map(({ path }) => path).sort((a, b) => b.length - a.length);
  const stay = new Set(doomed.length > 0 ? await jsonFrom(rig, 'remove', pathList, asJson(doomed)) : []);
  for (const { path, entry } of wanted) {
    if (!entry) files.delete(path);
    else if (stay.has(path)) conflicts.add(path);
  }

  const sent = wanted.flatMap(({ path, entry }) => (entry && !conflicts.has(path) ? [entry] : []));
  // Dated now, so that `make` takes them for newer than what it has built.
  const archive = (): AsyncIterable<Buffer> =>
    tarOf(sent, (entry, state) => files.set(entry.name, [entry.name, state, stampOf(entry)]), new Date());
  if (sent.length > 0) await rig('unpack', archive());
  return {
    copied: sent.filter(({ stats }) => !stats.isDirectory()).map(({ name }) => name),
    removed: wanted.filter(({ entry, inRig }) => !entry && inRig !== 'folder').map(({ path }) => path),
    conflicts: [...conflicts].sort(),
  };
}

/** Sends the host's new commits. Tells whether the rig has gone its own way, and so stays where it is. */
async function followHead({ folder, signal, rig }: Pairing, old: string | null, head: string): Promise<boolean> {
  const git = gitIn(folder, signal);
  const branch = (await git(['symbolic-ref', '-q', 'HEAD'], { allow: [1] })) || '-';
  const known = old && (await git(['rev-parse', '-q', '--verify', `${old}^{commit}`], { allow: [1] }));
  async function* input(): AsyncGenerator<Buffer> {
    yield Buffer.from(`${old ?? '-'} ${head} ${branch}\n`);
    const packing = ['pack-objects', '-q', '--revs', '--missing=allow-any', '--delta-base-offset', '--stdout'];
    yield* gitOutput(folder, signal, packing, `${head}\n${known ? `^${known}\n` : ''}`);
  }
  return (await textFrom(rig, 'follow_head', input())).startsWith('apart');
}

/** Copies the host's later edits into the rig. What only the rig has changed or made stays. */
export async function syncWorktree(pairing: Pairing, overwrite: boolean): Promise<ActionResult<Synced>> {
  const base = await readBase(pairing.rig);
  if (!base) throw new RigyardError('invalid', NO_WORKTREE);
  const files: Files = new Map(base.files.map((line) => [line[0], line]));
  const fields = await surveying(pairing, false, async ({ entries }) =>
    applyChanges(pairing, await changesOnHost(entries, files), files, overwrite),
  );
  const save = (head: string | null): Promise<void> =>
    pairing.rig('write_base', asJson({ head, files: [...files.values()] } satisfies WorktreeBase));
  await save(base.head);

  const head = await headOf(pairing);
  const moved = head !== null && head !== base.head;
  const apart = moved && (await followHead(pairing, base.head, head));
  if (moved) await save(head);

  const { copied, removed, conflicts } = fields;
  const summary = [
    `Files copied: ${copied.length}. Removed: ${removed.length}.`,
    conflicts.length > 0 &&
      `Changed on both sides, and left as they are in the rig: ${conflicts.length}. With overwrite, the host's versions replace them.`,
    moved &&
      (apart
        ? "The host has new commits, and so has the rig. The host's are at host/HEAD."
        : "The rig is at the host's commit."),
  ];
  const lines = Object.entries({ conflict: conflicts, removed, copied }).flatMap(([what, paths]) =>
    paths.map((path) => `${what}: ${path}`),
  );
  return {
    summary: summary.filter(Boolean).join(' '),
    guestTexts: [{ label: 'files', text: lines.join('\n') }],
    fields,
    record: { copied: copied.length, removed: removed.length, conflicts: conflicts.length },
  };
}
