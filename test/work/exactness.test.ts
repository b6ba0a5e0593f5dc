import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shellWord } from '../../src/protocol/shell-word.js';
import { scratch } from '../support/folders.js';
import { git } from '../support/git.js';
import { sharedServer } from '../support/home.js';
import { applyDiff, filesOf } from '../support/project.js';
import { seeded, UNHURRIED } from '../support/seeded.js';

const home = sharedServer();

// Few names, so that the two sides meet, and so that a file and a folder want the same one.
const path = fc.constantFrom('a', 'b', 'a/in', 'd/e f', 'd/日本', 'd', 'sub/x', 'sub/y', 'x.log');
const text = fc.oneof(
  fc.constantFrom('one\\n', 'no end', 'crlf\\r\\n', '\\0binary', ''),
  fc.nat(999).map((number) => `line ${number}\\n`),
);

/** Makes room for a file, whatever is there. */
const clearing = (name) =>
  `p=${shellWord(name)}; [ -d "$(dirname "$p")" ] || rm -f "$(dirname "$p")"; mkdir -p "$(dirname "$p")"; rm -rf "$p"`;

const edit = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(path, text).map(([name, bytes]) => `${clearing(name)}; printf '${bytes}' >"$p"`) },
  fc
    .tuple(path, text)
    .map(([name, bytes]) => `p=${shellWord(name)}; [ -f "$p" -a ! -L "$p" ] && printf '${bytes}' >>"$p"`),
  path.map((name) => `rm -rf ${shellWord(name)}`),
  path.map((name) => `p=${shellWord(name)}; [ -f "$p" -a ! -L "$p" ] && chmod +x "$p"`),
  path.map((name) => `${clearing(name)}; ln -s nowhere "$p"`),
  fc
    .tuple(path, path)
    .map(
      ([from, to]) =>
        `[ -f ${shellWord(from)} ] && mv ${shellWord(from)} moving && { ${clearing(to)}; mv moving "$p"; }`,
    ),
);
const gitStep = fc.constantFrom(
  'git add -A; git commit -qm Step',
  'git add -A; git commit -qm Step',
  'git add -A',
  'git stash -q',
  'git switch -qc side',
  'git reset -q --hard HEAD',
  '[ -d sub ] && git -C sub init -q && git -C sub add -A && git -C sub commit -qm Inner',
);
const steps = (most) => fc.array(fc.oneof({ weight: 3, arbitrary: edit }, gitStep), { maxLength: most, size: 'max' });

const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 't'],
    [`GIT_${role}_EMAIL`, 't@t.test'],
  ]),
);
const script = (all) => `{ ${[...all, 'true'].join('\n')}; } >/dev/null 2>&1`;
const onHost = (cwd, all) => execFileSync('bash', ['-c', script(all)], { cwd, env: { ...process.env, ...IDENTITY } });
const unignored = (files) => Object.fromEntries(Object.entries(files).filter(([name]) => name !== 'x.log'));

async function filesIn(rig) {
  const folder = scratch();
  const parts = [];
  await rig.stream(
    { action: 'exec', argv: ['tar', '-c', '--exclude=.git', '.'] },
    { onOutput: (channel, bytes) => channel === 'stdout' && parts.push(bytes) },
  );
  execFileSync('tar', ['-x'], { cwd: folder, input: Buffer.concat(parts) });
  return filesOf(folder);
}

const history = fc.record({
  isRepository: fc.boolean(),
  start: steps(8),
  rigFirst: steps(4),
  hostFirst: steps(4),
  rigLater: steps(5),
  hostLater: fc.oneof(fc.constant([]), fc.array(edit, { maxLength: 3 })),
  closes: fc.boolean(),
});

test(
  "after edits on both sides, a sync and a carry-back, the host has exactly the rig's work, or the reply names the difference",
  UNHURRIED,
  async () => {
    const property = fc.asyncProperty(
      history,
      async ({ isRepository, start, rigFirst, hostFirst, rigLater, hostLater, closes }) => {
        const folder = scratch({ '.gitignore': '*.log\n' });
        onHost(folder, [...(isRepository ? ['git init -qb main; git add .; git commit -qm First'] : []), ...start]);
        const opened = filesOf(folder);
        const rig = await home.rig({ worktree: folder });
        expect(await filesIn(rig)).toEqual(unignored(opened));
        await rig.exec(script(rigFirst));
        onHost(folder, hostFirst);
        const mine = await filesIn(rig);
        const theirs = filesOf(folder);
        const { conflicts: apart } = await rig.act({ action: 'sync' });
        const synced = await filesIn(rig);
        const isNamed = (names, name) =>
          names.some((each) => `${name}/`.startsWith(`${each.replace(/\/$/, '')}/`) || each.startsWith(`${name}/`));
        for (const name of Object.keys(unignored({ ...opened, ...mine, ...theirs }))) {
          // A file that the host removed may go, even from a folder that is in conflict.
          const isSynced = !isNamed(apart, name) || (!(name in theirs) && !(name in synced));
          const isHosts = theirs[name] !== opened[name] && mine[name] === opened[name] && isSynced;
          expect([name, synced[name]]).toEqual([name, isHosts ? theirs[name] : mine[name]]);
        }

        await rig.exec(script(rigLater));
        onHost(folder, hostLater);
        const work = await filesIn(rig);
        const before = filesOf(folder);
        const head = (await rig.exec('git rev-parse HEAD')).stdout;
        if (closes && !(await rig.close()).rescued) {
          expect(unignored(work)).toEqual(unignored(theirs));
          return;
        }

        const isQuiet = hostLater.length === 0 && apart.length === 0;
        const carried = await rig.act({ action: 'carry_back' });
        expect(filesOf(folder)).toEqual(before);
        if (isRepository) expect(carried.left_behind.map((each) => each.path)).not.toContain('.git');
        if (isRepository) expect(git(folder, 'rev-parse', `refs/rigs/${rig.id}/head`)).toBe(head);
        // Where the rig has committed, the diff is for after a merge.
        if (isQuiet && !/Step|Inner/.test([...rigFirst, ...rigLater].join())) {
          const twin = scratch();
          cpSync(folder, twin, { recursive: true, verbatimSymlinks: true });
          if (carried.diff !== '') applyDiff(twin, carried.diff);
          expect(unignored(filesOf(twin))).toEqual(unignored(work));
          rmSync(twin, { recursive: true });
        }

        const { conflicts, left_behind } = await rig.act({ action: 'apply_work' });
        const after = filesOf(folder);
        const named = [...conflicts, ...left_behind.map((each) => each.path)];
        if (isQuiet) expect([conflicts, unignored(after)]).toEqual([[], unignored(work)]);
        const holds = (content) =>
          Object.values(after).some((each) =>
            content
              .replace(/^\w+ /, '')
              .split('\n')
              .every((line) => each.includes(line)),
          );
        for (const name of Object.keys(unignored({ ...work, ...before }))) {
          const agreed = isNamed(apart, name) ? opened[name] : theirs[name];
          const byRig = work[name] !== agreed;
          const byHost = before[name] !== agreed;
          if (!isNamed(named, name) && !(byRig && byHost))
            expect([name, after[name]]).toEqual([name, byRig ? work[name] : before[name]]);
          else if (isNamed(conflicts, name))
            for (const side of [byRig && work[name], byHost && before[name]].filter(Boolean))
              expect([name, holds(side)]).toEqual([name, true]);
        }
        if ('x.log' in work) expect(named).toContain('x.log');
        await rig.close({ discard: true });
      },
    );
    await fc.assert(property, { ...seeded(15), endOnFailure: true });
  },
);
