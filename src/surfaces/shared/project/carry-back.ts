import { type ActionResult, LIMITS, type RigRescues, RigyardError } from '../../../plugin/index.js';
import { type ArchiveRequest, asFile, describeRescue, isLastWork, type RescueInfo } from '../../../plugin/project.js';
import { CappedOutput } from '../shell/capped-output.js';
import { describeCarry } from './carry-wording.js';
import { CommitsRefused, type Destination, deliverWork } from './deliver-work.js';
import { HostPaths } from './host-paths.js';
import type { Noted, Report } from './report.js';
import { asJson, type HostFolder, type RigSide, type Sink } from './rig-side.js';
import { withScratch } from './scratch.js';
import { type Archive, receiveArchive } from './work-archive.js';
import { showChanges } from './work-diff.js';

export interface Carried {
  /** The commit of each ref that is now in the host's repository. */
  refs: Record<string, string>;
  /** The same for each submodule or nested repository that the host has. */
  repositories: { path: string; refs: Record<string, string> }[];
  /** For `git apply`. Empty if it was streamed, or applied. */
  diff: string;
  truncated: boolean;
  /** The host's files that were changed. */
  applied: string[];
  /** Those of them that were removed. */
  removed: string[];
  /** Files that the host has changed too, in a way that does not merge. */
  conflicts: string[];
  /** What became of each of those. */
  conflict_notes: Noted[];
  left_behind: Noted[];
}

/** Where a rig's work is to be had. */
export interface WorkSources {
  rigId: string;
  /** Undefined once the rig is gone. */
  rig: RigSide | undefined;
  rescues: RigRescues;
  /** The rescue to take, in place of the rig's latest work. */
  rescue?: string;
  signal: AbortSignal;
}

export interface CarryRequest extends WorkSources {
  host: HostFolder | undefined;
  apply: boolean;
  /** Gets the diff, in place of the reply. */
  output?: Sink;
}

const isReplaced = (rescue: RescueInfo): boolean => !isLastWork(rescue);

function fromRig(scratch: string, rig: RigSide, request: Partial<ArchiveRequest>): Promise<Archive> {
  return receiveArchive(scratch, (output) =>
    rig('archive', asJson({ max_bytes: LIMITS.carriedBytes, ...request }), { output }),
  );
}

function fromRescue(scratch: string, { rescues }: WorkSources, { id }: RescueInfo): Promise<Archive> {
  return receiveArchive(scratch, async (sink) => {
    for await (const bytes of await rescues.read(id))
      await sink(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  });
}

/** The one that was asked for or, for a rig that is gone, its last work. */
function chosenAmong(all: RescueInfo[], { rig, rescue }: WorkSources): RescueInfo | undefined {
  const chosen = all.findLast((each) => (rescue === undefined ? !rig && !isReplaced(each) : each.id === rescue));
  if (chosen || rescue === undefined) return chosen;
  const has = all.length > 0 ? `It has ${all.map(({ id }) => id).join(', ')}` : 'It has none';
  throw new RigyardError('not_found', `rescue: this rig has none with that id. ${has}.`);
}

function prefixOf(rigId: string, rescue?: RescueInfo): string {
  return `refs/rigs/${rigId}/${rescue && isReplaced(rescue) ? `replaced/${Number(rescue.id.split('-')[1])}/` : ''}`;
}

async function carryRescue(
  scratch: string,
  request: CarryRequest,
  rescue: RescueInfo,
  to: Destination,
): Promise<Report> {
  const archive = await fromRescue(scratch, request, rescue);
  const prefix = prefixOf(request.rigId, rescue);
  const report = await deliverWork(archive, { ...to, prefix, strict: false }, request.signal);
  const head = report.repositories.find(({ path }) => path === '')?.refs.get('head');
  await request.rescues.noteCarried(rescue.id, { whole: report.isWhole(true), applied: to.apply, head });
  return report;
}

async function carryLive(scratch: string, { signal }: CarryRequest, rig: RigSide, to: Destination): Promise<Report> {
  let archive = await fromRig(scratch, rig, {});
  const report = await deliverWork(archive, { ...to, strict: true }, signal).catch(async (error: unknown) => {
    if (!(error instanceof CommitsRefused)) throw error;
    // The host may lack commits that it gave the rig, or be another clone.
    archive = await fromRig(scratch, rig, { whole_history: true });
    return deliverWork(archive, { ...to, strict: !to.apply }, signal);
  });
  // An applied conflict has both sides on the host. But two files that were each new share no text to merge from.
  const offered = report.files.filter(({ before, outcome }) => outcome !== 'conflict' || (to.apply && asFile(before)));
  const mark = report.isWhole(false) ? archive.work.mark : null;
  if (to.paths && archive.work.mark !== null)
    await rig('carried', asJson({ mark, files: offered.map(({ path, after }) => [path, asFile(after)]) }));
  return report;
}

function refsOf(reports: Report[], folder: (path: string, isOwn: boolean) => boolean): Record<string, string> {
  const delivered = reports
    .flatMap(({ repositories }) => repositories)
    .filter(({ path, isOwn }) => folder(path, isOwn));
  return Object.fromEntries(
    delivered.flatMap(({ prefix, refs }) => [...refs].map(([name, id]) => [prefix + name, id])),
  );
}

function resultOf(
  main: Report | undefined,
  others: Report[],
  summary: string[],
  kept: CappedOutput,
): ActionResult<Carried> {
  const reports = main ? [main, ...others] : others;
  const refs = refsOf(reports, (path, isOwn) => path === '' || !isOwn);
  const nested = reports.flatMap(({ repositories }) => repositories).filter(({ path, isOwn }) => path !== '' && isOwn);
  const repositories = [...new Set(nested.map(({ path }) => path))].map((path) => ({
    path,
    refs: refsOf(reports, (each, isOwn) => isOwn && each === path),
  }));
  const conflicts = main?.conflicts ?? [];
  const left = (main?.left ?? []).map(({ path, why }) => ({ path, why }));
  const listed = (notes: Noted[]): string => notes.map(({ path, why }) => `${path}: ${why}`).join('\n');
  const names = [{ path: '', refs }, ...repositories].flatMap(({ path, refs: own }) =>
    Object.entries(own).map(([ref, id]) => `${id} ${ref}${path && ` in ${path}`}`),
  );
  const applied = main?.applied ?? [];
  return {
    summary: summary.join('\n'),
    guestTexts: [
      { label: 'refs', text: names.join('\n') },
      { label: 'conflicts', text: listed(conflicts) },
      { label: 'left behind', text: listed(left) },
      {
        label: 'diff',
        text: kept.text,
        whenCut: 'The person gets all of it with `rigyard carry-back RIG --diff FILE`.',
      },
    ],
    fields: {
      refs,
      repositories,
      diff: kept.text,
      truncated: kept.truncated,
      applied,
      removed: main?.removed ?? [],
      conflicts: conflicts.map(({ path }) => path),
      conflict_notes: conflicts,
      left_behind: left,
    },
    record: {
      head: main?.repositories.find(({ path }) => path === '')?.refs.get('head'),
      refs: names.length,
      diff_bytes: main?.diffBytes ?? 0,
      ...(applied.length > 0 && { applied: applied.length }),
    },
  };
}

/** Brings a rig's work to the host. Unless it is to `apply`, no branch, index or working file there changes. */
export function carryBack(request: CarryRequest): Promise<ActionResult<Carried>> {
  const { rigId, rig, host, apply, output } = request;
  return withScratch('carry', async (scratch) => {
    const [all, paths] = await Promise.all([request.rescues.list(), host && HostPaths.of(host)]);
    const kept = new CappedOutput();
    const diff: Sink = output ?? ((bytes) => kept.add(bytes));
    const to: Destination = { paths, rigId, prefix: prefixOf(rigId), apply, strict: false, diff };
    const chosen = chosenAmong(all, request);
    const main = await (chosen
      ? carryRescue(scratch, request, chosen, to)
      : rig && carryLive(scratch, request, rig, to));
    const summary = [
      ...(chosen ? [`This is ${describeRescue(chosen)}.`] : []),
      ...(main
        ? describeCarry(main, { place: paths ? paths.place : null, apply })
        : ['The rig had no work left when it closed.']),
    ];

    const others: Report[] = [];
    for (const each of request.rescue === undefined ? all.filter((other) => isReplaced(other) && !other.carried) : []) {
      const quietly = { ...to, apply: false, diff: undefined };
      if (paths?.place === '') others.push(await carryRescue(scratch, request, each, quietly));
      const where =
        paths?.place === '' ? `is under ${prefixOf(rigId, each)}` : `comes with \`rigyard carry-back ${each.id}\``;
      summary.push(`There is also ${describeRescue(each)}. It ${where}.`);
    }
    return resultOf(
      main,
      others,
      summary.map((line) => line.replaceAll('carry-back RIG', `carry-back ${chosen?.id ?? rigId}`)),
      kept,
    );
  });
}

/** Sends all that a rig has changed in its project, as a diff to read. */
export function sendChanges(sources: WorkSources, sink: Sink): Promise<void> {
  return withScratch('changes', async (scratch) => {
    const { rig, rescue, signal } = sources;
    const chosen = rig && rescue === undefined ? undefined : chosenAmong(await sources.rescues.list(), sources);
    const archive = await (chosen
      ? fromRescue(scratch, sources, chosen)
      : rig && fromRig(scratch, rig, { files_only: true }));
    if (archive) await showChanges(archive, sink, signal);
  });
}
