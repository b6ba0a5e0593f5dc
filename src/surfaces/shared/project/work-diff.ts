import { asFile, joinPath, nearest, type PendingChange } from '../../../plugin/project.js';
import { isPlainPath } from './host-paths.js';
import type { Merged } from './merge.js';
import { type Edit, Objects } from './objects.js';
import type { Report } from './report.js';
import type { Sink } from './rig-side.js';
import type { Archive } from './work-archive.js';

const FOR_APPLY = ['--binary'];

async function diffOfStates(
  objects: Objects,
  edits: Edit[],
  prefix: string,
  flags: string[],
  sink: Sink,
): Promise<void> {
  const entryOf = await objects.storeStates(edits.flatMap(({ from, to }) => [from, to]));
  await objects.diff(
    edits.map(({ path, from, to }) => ({ path, from: entryOf(from), to: entryOf(to) })),
    prefix,
    flags,
    sink,
  );
}

/** Whether `git apply` needs git's own form of a change, which line endings and filters can make differ from the file's. */
function takesStoredForm({ committed }: PendingChange, file: Merged | undefined, isMerged: boolean): boolean {
  if (!file) return true;
  if (committed) return !isMerged || file.outcome !== 'present';
  return file.outcome === 'clean' && asFile(file.onHost) === asFile(file.before);
}

/**
 * Sends the diff that takes the host's files to the rig's uncommitted work, once the host has merged the rig's commits.
 * It holds no change of the host's, and nothing that the host has already. `git apply` takes all of a diff or none, so
 * what would not apply is named in its place. `place` is the folder's path in its repository, from where git reads a diff.
 */
export async function sendDiff(
  archive: Archive,
  report: Report,
  place: string,
  sink: Sink,
  signal: AbortSignal,
): Promise<void> {
  const counting: Sink = (bytes) => {
    report.diffBytes += bytes.length;
    return sink(bytes);
  };
  const files = new Map(report.files.map((each) => [each.path, each]));
  const tops = new Set(archive.work.repositories.map(({ path }) => path));
  const accounted = new Set<string>();
  const pendingPaths = new Set<string>();
  const barred = new Set(report.left.map(({ path }) => path));
  const raw: Merged[] = [];

  for (const { path: top, isOwn, standsIn, isMerged, objects } of report.repositories) {
    const work = archive.work.repositories.find(({ path }) => path === top);
    if (!work || work.is_new || !isOwn || standsIn) continue;
    accounted.add(top);
    const edits: Edit[] = [];
    for (const change of work.pending) {
      const path = joinPath(top, change.path);
      const file = files.get(path);
      if (!isPlainPath(path) || barred.has(path)) continue;
      pendingPaths.add(path);
      report.hasUncommitted = true;
      if (change.opaque) {
        if (file?.outcome !== 'present') report.leave(path, 'no_diff');
      } else if (takesStoredForm(change, file, isMerged)) {
        edits.push({ ...change, path });
        report.needsCommits ||= change.committed && !isMerged;
      } else if (file) raw.push(file);
    }
    await objects.diff(edits, place, FOR_APPLY, counting);
  }
  const loose = report.files.filter(
    ({ path, in_repository }) => !in_repository || !accounted.has(nearest(path, tops) ?? '/'),
  );
  report.hasUncommitted ||= loose.length > 0;

  const changed = [...raw, ...loose.filter(({ path }) => !pendingPaths.has(path))].filter(
    ({ outcome }) => outcome !== 'present',
  );
  if (changed.length === 0) return;
  // The diff of a binary file names its ids, which must be of the kind that the host's repository has.
  const objects =
    report.repositories.find(({ path }) => path === '')?.objects ?? (await Objects.apart(archive, signal));
  const edits: Edit[] = [];
  for (const { path, onHost, outcome, result, withheld } of changed) {
    if (withheld) report.leave(path, 'withheld');
    else if (outcome === 'conflict') report.conflict(path, 'the host has changed it too');
    else if (!objects.has(asFile(onHost))) report.leave(path, 'no_diff');
    else edits.push({ path, from: asFile(onHost), to: result });
  }
  await diffOfStates(objects, edits, place, FOR_APPLY, counting);
}

/** Sends all that the rig has changed, committed or not, for a person to read. A large file is only named. */
export async function showChanges(archive: Archive, sink: Sink, signal: AbortSignal): Promise<void> {
  const changes = archive.work.files
    .map(({ path, before, after }) => ({ path, from: asFile(before), to: asFile(after) }))
    .filter(({ path, from, to }) => from !== to && isPlainPath(path));
  if (changes.length === 0) return;
  const objects = await Objects.apart(archive, signal);
  const isShown = ({ from, to }: Edit): boolean => objects.has(from) && objects.has(to);
  await diffOfStates(objects, changes.filter(isShown), '', ['-M'], sink);
  for (const { path } of changes.filter((each) => !isShown(each))) {
    const [a, b] = ['a', 'b'].map((side) =>
      /[\p{Cc}"\\]/u.test(path) ? JSON.stringify(`${side}/${path}`) : `${side}/${path}`,
    );
    await sink(Buffer.from(`diff --git ${a} ${b}\nIt has changed, and is too large to show.\n`));
  }
}
