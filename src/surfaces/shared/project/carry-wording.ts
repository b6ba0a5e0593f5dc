import { counted } from '../../../plugin/project.js';
import type { Report } from './report.js';

// The server's own words for a carry-back. A name that a guest chose goes in a list, and never into one of these.

interface Setting {
  /** As `placeInRepository` gives it, or null if the rig has no host folder. */
  place: string | undefined | null;
  apply: boolean;
}

const KINDS: [RegExp, (count: number) => string][] = [
  [/^tags\//, (count) => counted(count, 'tag')],
  [/^stash\//, (count) => `${count} stash${count === 1 ? '' : 'es'}`],
  [/^worktrees\/.*\/head$/, (count) => `the work of ${counted(count, 'linked worktree')}`],
  [/^detached\//, (count) => `${counted(count, 'commit')} that no branch holds`],
  [/^staged$/, () => 'a staged version that no file has'],
  [/^(notes|other)\//, (count) => counted(count, 'other ref')],
];

function describeCommits({ repositories, left, files }: Report, apply: boolean): string[] {
  const top = repositories.find(({ path, standsIn }) => path === '' && !standsIn);
  const nested = repositories.filter(({ path }) => path !== '');
  const lines: string[] = [];
  if (top?.isHeadNew) {
    // A synced edit that the host has not committed would stop a plain merge.
    const merge = `git merge --autostash ${top.prefix}head`;
    // Git will not merge into files that have the commits' changes already.
    const isInFiles = files.length > 0 && files.every(({ outcome }) => outcome === 'present');
    const reset = top.isAhead ? ` To move it there, and leave your files as they are: git reset ${top.prefix}head` : '';
    lines.push(
      apply || (isInFiles && top.isAhead)
        ? `The rig's commits are at ${top.prefix}head. Your own branch has not moved.${reset}`
        : `The rig's commits are in the host's repository. To take them: ${merge}\nIf untracked files are in its way, \`git add\` those first.`,
    );
  }
  if (top?.areBranchesNew)
    lines.push(
      `The rig${top.isHeadNew ? ' has more commits' : "'s new commits are"} on its other branches, under ${top.prefix}heads/.`,
    );
  const others = KINDS.flatMap(([pattern, word]) => {
    const count = [...(top?.refs.keys() ?? [])].filter((name) => pattern.test(name)).length;
    return count > 0 ? [word(count)] : [];
  });
  const hasLeftHistory = left.some(({ path }) => /(^|\/)\.git($|\/)/.test(path));
  const hasLinked = [...(top?.refs.keys() ?? [])].some((name) => name.startsWith('worktrees/'));
  if (top && lines.length + nested.length === 0 && !hasLeftHistory && !hasLinked)
    lines.push('The rig has no new commits.');
  if (top && others.length > 0) lines.push(`Also under ${top.prefix}: ${others.join(', ')}.`);
  if (nested.length > 0)
    lines.push(
      `Work in ${nested.length === 1 ? 'a submodule or nested repository' : `${nested.length} submodules or nested repositories`} came back too, as the refs that are listed with its folder.${nested.some(({ isOwn, isHeadNew }) => isOwn && isHeadNew) ? ' Merge its head in that folder.' : ''}`,
    );
  if (repositories.some(({ moved }) => moved.length > 0))
    lines.push('What an earlier carry-back delivered under the same names is kept, under earlier/.');
  return lines;
}

function describeDiff(report: Report, { place }: Setting): string[] {
  const { repositories, diffBytes, hasUncommitted, needsCommits, conflicts, left } = report;
  const top = repositories.find(({ path }) => path === '');
  const ref = top?.refs.has('uncommitted') ? `${top.prefix}uncommitted` : undefined;
  const isPartial = conflicts.length > 0 || left.some(({ kind }) => kind === 'no_diff' || kind === 'withheld');
  const hasOther = repositories.some(
    ({ path, refs }) => path !== '' || [...refs.keys()].some((name) => !/^heads?(\/|$)/.test(name)),
  );
  const hasLost = left.some(({ kind }) => kind !== 'ignored');
  const lines: string[] = [];
  if (diffBytes > 0 && top) {
    const when = needsCommits ? ", once that has the rig's commits" : '';
    lines.push(
      `Its uncommitted work is in the diff${ref ? `, and at ${ref}` : ''}. Run \`git apply\` on the diff in the host's folder${when}.`,
    );
  } else if (diffBytes > 0) {
    const why =
      place === null
        ? 'The rig has no folder on the host'
        : `The folder is ${place ? 'only a part of' : 'not'} a git repository`;
    lines.push(`${why}, so the rig's work is a diff, for \`git apply\`${place === null ? '' : ' in that folder'}.`);
  } else if (hasUncommitted) {
    lines.push(
      isPartial
        ? ref
          ? `Its uncommitted work is at ${ref}.`
          : ''
        : "The host's files have all of the rig's uncommitted work already.",
    );
  } else if (!hasOther && !hasLost) {
    const but = left.length > 0 ? ', apart from ignored files' : '';
    lines.push(top ? `It has no uncommitted work${but}.` : `The rig has changed nothing${but}.`);
  }
  if (conflicts.length > 0)
    lines.push(
      `Changed on both sides, and so not in the diff: ${counted(conflicts.length, 'file')}. \`rigyard carry-back RIG --apply\` merges them.`,
    );
  return lines.filter(Boolean);
}

function describeApplied({ applied, removed, copies, conflicts, created, files }: Report): string[] {
  const unchanged =
    files.length > 0 ? "The host's files have all of the rig's work already." : 'The rig has changed no file.';
  const gone = removed.length > 0 ? `, of which ${removed.length} removed` : '';
  return [
    applied.length > 0 ? `Merged into the host's files: ${counted(applied.length, 'file')}${gone}.` : '',
    copies ? `Copies of the files that this replaced or removed are in ${copies}` : '',
    applied.length + conflicts.length === 0 && files.every(({ outcome, since }) => outcome === 'present' && !since)
      ? unchanged
      : '',
    conflicts.length > 0
      ? `Changed on both sides: ${counted(conflicts.length, 'file')}. Both versions are kept, as listed.`
      : '',
    created.length > 0
      ? `Made with its history, as in the rig: ${created.length === 1 ? '1 repository' : `${created.length} repositories`}.`
      : '',
  ].filter(Boolean);
}

export function describeCarry(report: Report, setting: Setting): string[] {
  const { apply } = setting;
  const { length } = report.left;
  return [
    ...describeCommits(report, apply),
    ...(apply ? describeApplied(report) : describeDiff(report, setting)),
    ...(length > 0 ? [`Left behind: ${counted(length, 'path')}, listed with the reason.`] : []),
  ];
}
