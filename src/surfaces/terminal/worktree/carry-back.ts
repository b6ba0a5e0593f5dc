import { type ActionResult, checked, RigyardError } from '../../../plugin/index.js';
import { CappedOutput } from '../../shared/shell/capped-output.js';
import { gitIn } from './git.js';
import { hostState, isRepository, surveying } from './host-side.js';
import { receiveCommits } from './receive-commits.js';
import { jsonFrom, objectId, type Pairing, pathList, readBase, type Sink, textFrom } from './rig-side.js';
import { NO_WORKTREE } from './sync.js';
import { tarOf } from './tar-of.js';

export interface Carried {
  /** The commit of each ref that is now in the host's repository. */
  refs: Record<string, string>;
  /** For `git apply`. Empty if it was streamed. */
  diff: string;
  truncated: boolean;
  /** In a folder that is not git: files that the host has changed too, and whose change the diff would undo. */
  conflicts: string[];
}

const MAX_BRANCHES = 1000;
/** Git checks the rest of a name. */
const REF_NAME = /^(head|uncommitted|heads\/[^\p{Cc} ]{1,240})$/u;

async function snapshot({ rig }: Pairing): Promise<Map<string, string>> {
  const lines = (await textFrom(rig, 'snapshot')).split('\n', MAX_BRANCHES + 3).filter(Boolean);
  if (lines.length > MAX_BRANCHES + 2)
    throw new RigyardError('too_large', `The rig has over ${MAX_BRANCHES} branches.`);
  return new Map(
    lines.map((line) => {
      const [id, name = ''] = line.split(' ');
      if (!REF_NAME.test(name))
        throw new RigyardError('action_failed', 'A branch has a name that cannot be carried back.', name);
      return [name, checked(objectId, id)];
    }),
  );
}

async function carryCommits(pairing: Pairing, rigId: string, diff: Sink): Promise<Record<string, string>> {
  const git = gitIn(pairing.folder, pairing.signal);
  const listed = async (format: string, below: string): Promise<string[]> =>
    (await git(['for-each-ref', `--format=${format}`, below])).split('\n').filter(Boolean);
  const unchanged = new Set(await listed('%(objectname) %(refname:lstrip=1)', 'refs/heads'));
  const inRig = await snapshot(pairing);
  const prefix = `refs/rigs/${rigId}/`;
  const refs = new Map(
    [...inRig].filter(([name, id]) => !unchanged.has(`${id} ${name}`)).map(([name, id]) => [prefix + name, id]),
  );
  for (const ref of refs.keys()) {
    await git(['check-ref-format', ref]).catch(() => {
      throw new RigyardError('action_failed', 'A branch has a name that cannot be carried back.', ref);
    });
  }
  if (refs.size > 0) await receiveCommits(pairing, [...new Set(refs.values())]);

  // Apart, since one transaction cannot turn the ref "a" into "a/b".
  const stale = (await listed('%(refname)', prefix)).filter((ref) => !refs.has(ref));
  for (const commands of [
    stale.map((ref) => `delete ${ref}\0\0`),
    [...refs].map(([ref, id]) => `update ${ref}\0${id}\0\0`),
  ]) {
    await git(['update-ref', '--no-deref', '--stdin', '-z'], { input: commands.join('') });
  }
  const uncommitted = inRig.get('uncommitted');
  if (uncommitted) await pairing.rig('diff_git', [Buffer.from(`${uncommitted} ${inRig.get('head') ?? ''}\n`)], diff);
  return Object.fromEntries(refs);
}

/** Says what is new among the refs. The commit that the rig was given is not, even if the host has since amended it. */
async function describeCommits(pairing: Pairing, refs: Record<string, string>, prefix: string): Promise<string> {
  const given = (await readBase(pairing.rig))?.head;
  const known = ['--not', '--branches', 'HEAD', ...(given ? [given] : []), '--'];
  const git = gitIn(pairing.folder, pairing.signal);
  const hasNew = async (below: string): Promise<boolean> => {
    const tips = Object.entries(refs).filter(([ref]) => `${ref}/`.startsWith(`${prefix}/${below}/`));
    const input = tips.map(([, id]) => `${id}\n`).join('');
    return (await git(['rev-list', '-n1', '--ignore-missing', '--stdin', ...known], { input })) !== '';
  };
  if (await hasNew('head')) {
    // A synced edit that the host has not committed would stop a plain merge.
    return `The rig's commits are in the host's repository. To take them: git merge --autostash ${prefix}/head\nIf untracked files are in its way, \`git add\` those first.`;
  }
  return (await hasNew('heads'))
    ? `The rig's new commits are on its other branches, under ${prefix}/heads/.`
    : 'The rig has no new commits.';
}

/** The diff is made in the rig, from files that a sync would send it anyway, so the host unpacks nothing of the guest's. */
export async function carryFiles(pairing: Pairing, diff: Sink): Promise<string[]> {
  const base = await readBase(pairing.rig);
  if (!base) throw new RigyardError('invalid', NO_WORKTREE);
  const known = new Map(base.files.map((line) => [line[0], line]));
  const changed = new Set(await jsonFrom(pairing.rig, 'changes', pathList));
  if (changed.size === 0) return [];
  return surveying(pairing, false, async (survey) => {
    const entries = survey.entries.filter(({ name, stats }) => changed.has(name) && !stats.isDirectory());
    await pairing.rig('diff_plain', tarOf(entries), diff);
    const onHost = new Map<string, string>();
    for (const entry of entries) onHost.set(entry.name, await hostState(entry, known.get(entry.name)));
    const before = (path: string): string | undefined => known.get(path)?.[1];
    return [...changed].filter((path) => before(path) !== 'folder' && onHost.get(path) !== before(path));
  });
}

/** Brings the rig's work to the host. No branch, index or working file there changes. With `output`, the diff goes there. */
export async function carryBack(pairing: Pairing, rigId: string, output?: Sink): Promise<ActionResult<Carried>> {
  const kept = new CappedOutput();
  let diffBytes = 0;
  const diff: Sink = (bytes) => {
    diffBytes += bytes.length;
    return output ? output(bytes) : kept.add(bytes);
  };
  const isGit = await isRepository(pairing);
  const refs = isGit ? await carryCommits(pairing, rigId, diff) : {};
  const conflicts = isGit ? [] : await carryFiles(pairing, diff);

  const prefix = `refs/rigs/${rigId}`;
  const summary = isGit
    ? [
        await describeCommits(pairing, refs, prefix),
        diffBytes > 0
          ? `Its uncommitted work is in the diff, and at ${prefix}/uncommitted.`
          : 'It has no uncommitted work.',
      ]
    : [
        diffBytes > 0
          ? "The folder is not a git repository, so the rig's work is a diff, for `git apply`."
          : 'The rig has changed nothing.',
        conflicts.length > 0 &&
          `Files that the host has changed too, and whose change the diff would undo: ${conflicts.length}.`,
      ];
  const names = Object.entries(refs).map(([ref, id]) => `${id} ${ref}`);
  return {
    summary: summary.filter(Boolean).join('\n'),
    guestTexts: [
      { label: 'refs', text: names.join('\n') },
      { label: 'conflicts', text: conflicts.join('\n') },
      {
        label: 'diff',
        text: kept.text,
        whenCut: 'The person gets all of it with `rigyard carry-back RIG --diff FILE`.',
      },
    ],
    fields: { refs, diff: kept.text, truncated: kept.truncated, conflicts },
    record: { head: refs[`${prefix}/head`], refs: names.length, diff_bytes: diffBytes },
  };
}
