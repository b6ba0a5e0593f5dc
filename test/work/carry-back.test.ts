import { createHash } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratch, writeFiles } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { sharedServer } from '../support/home.js';
import { applyDiff, filesOf, LINES, openOn, read, withLines, withSubmodule } from '../support/project.js';

const home = sharedServer();
const open = (folder) => openOn(home, folder);

describe('whatever git supports comes back', () => {
  test.each([
    ['a repository', repository],
    ['a plain folder', () => scratch({ 'a.txt': 'a\n' })],
  ])('a repository that the rig made in %s, as files and with its history', async (_what, make) => {
    const folder = make();
    const { run, carry, apply, prefix } = await open(folder);
    await run('git init -qb main web; echo one >web/index.html');
    expect((await carry()).diff).toContain('+++ b/web/index.html');
    await run('cd web; git add .; git commit -qm Inner; echo two >more.txt');
    const { diff, left_behind } = await carry();
    if (make === repository) {
      expect(git(folder, 'show', `${prefix}uncommitted:web/index.html`)).toBe('one\n');
      expect(git(folder, 'log', '--format=%s', `${prefix}nested/web/head`)).toBe('Inner\n');
    } else expect(left_behind).toMatchObject([{ path: 'web/.git', why: expect.stringContaining('--apply') }]);
    applyDiff(folder, diff);
    expect([read(folder, 'web/index.html'), read(folder, 'web/more.txt')]).toEqual(['one\n', 'two\n']);
    expect(await apply()).toMatchObject({ applied: [], left_behind: [] });
    expect(git(join(folder, 'web'), 'status', '--porcelain', '-b')).toBe('## main\n?? more.txt\n');
  });

  test('an edit and a commit in a submodule', async () => {
    const folder = withSubmodule();
    const { run, carry, apply, prefix } = await open(folder);
    await run('echo edited >sub/a.txt');
    const first = await carry();
    expect([first.diff.includes('+++ b/sub/a.txt'), /no uncommitted/.test(first.text)]).toEqual([true, false]);
    await run('cd sub; echo new >lib.txt; git commit -qm Inside lib.txt');
    const { repositories, diff, text } = await carry();
    expect([repositories, text]).toMatchObject([[{ path: 'sub' }], expect.not.stringContaining('no new commits')]);
    const sub = join(folder, 'sub');
    expect(git(folder, 'rev-parse', `${prefix}uncommitted:sub`)).toBe(git(sub, 'rev-parse', `${prefix}head`));
    git(sub, 'merge', '-q', `${prefix}head`);
    applyDiff(folder, diff);
    expect([read(sub, 'a.txt'), read(sub, 'lib.txt'), (await apply()).applied]).toEqual(['edited\n', 'new\n', []]);
  });

  test('stashes, tags, notes, a staged version, and linked worktrees inside and outside the folder', async () => {
    const folder = repository();
    const { run, carry, prefix } = await open(folder);
    await run(`echo one >a.txt; git stash -q; echo two >fresh; git stash -qu
      git tag light; git tag -am Release v1; git notes add -m Noted
      echo staged >a.txt; git add a.txt; echo a >a.txt
      git worktree add -q /tmp/out -b outside; echo far >/tmp/out/far.txt
      git worktree add -q --detach inside; cd inside; echo near >near.txt; git add .; git commit -qm Detached`);
    const { text, diff } = await carry();
    const show = (what) => git(folder, 'show', prefix + what);
    const shown = [
      'stash/1:a.txt',
      'stash/0^3:fresh',
      'staged:a.txt',
      'worktrees/out/uncommitted:far.txt',
      'worktrees/inside/head:near.txt',
    ];
    expect(shown.map(show)).toEqual(['one\n', 'two\n', 'staged\n', 'far\n', 'near\n']);
    expect([show('tags/v1'), show('tags/light'), show('notes/commits')]).toEqual(
      ['Release', 'First', 'Noted'].map((word) => expect.stringContaining(word)),
    );
    expect([diff, git(folder, 'tag'), git(folder, 'stash', 'list')]).toEqual(['', '', '']);
    expect(text).toMatch(/2 tags, 2 stashes, the work of 2 linked worktrees, a staged version/);
    expect(text).not.toMatch(/no uncommitted|no new commits/);
  });

  test('an edit to a tracked secret, a file that git is told to overlook, and a forced one', async () => {
    const folder = repository({ '.env.test': 'KEY=1\n' });
    const { run, carry } = await open(folder);
    await run(`echo KEY=2 >.env.test; git update-index --assume-unchanged a.txt; echo b >a.txt
      mkdir node_modules; echo kept | tee node_modules/kept >node_modules/not; git add -f node_modules/kept`);
    const { diff, left_behind } = await carry();
    applyDiff(folder, diff);
    expect(['.env.test', 'a.txt', 'node_modules/kept'].map((name) => read(folder, name))).toEqual([
      'KEY=2\n',
      'b\n',
      'kept\n',
    ]);
    expect(left_behind).toEqual([{ path: 'node_modules/not', why: 'git ignores it' }]);
  });

  test('what cannot come back is named', async () => {
    const folder = repository({ '.gitignore': 'out/\n' });
    const { run, carry } = await open(folder);
    await run('mkdir out empty; echo report >out/report.md; mkfifo pipe');
    const { text, left_behind } = await carry();
    expect(left_behind.map(({ path }) => path).sort()).toEqual(['empty/', 'out/report.md', 'pipe']);
    expect(text).toContain('out/report.md: git ignores it');
  });

  test('names that are not UTF-8, or that git would take for patterns', async () => {
    const folder = repository();
    const { run, carry, prefix } = await open(folder);
    await run(`echo 1 >$'caf\\xe9'; echo 2 >':(glob)*'; echo 3 >$'new\\nline'; echo 4 >-n; echo 5 >__proto__`);
    const { bytes } = await home.cli(['carry-back', prefix.split('/')[2]]);
    applyDiff(folder, bytes);
    git(folder, 'add', '-A');
    expect([
      git(folder, 'diff', '--cached', `${prefix}uncommitted`),
      git(folder, 'diff', '--cached', '--shortstat'),
    ]).toEqual(['', ' 5 files changed, 5 insertions(+)\n']);
    expect((await carry()).diff).toBe('');
  });

  test('line endings that git converts, and those that it leaves', async () => {
    const folder = repository({ 'old.bat': 'a\r\nb\r\n' });
    writeFiles(folder, { '.gitattributes': '* text=auto\n*.cmd eol=crlf\n', 'run.cmd': 'a\r\nb\r\n' });
    git(folder, 'add', '.gitattributes', 'run.cmd');
    git(folder, 'commit', '-qm', 'Attributes');
    const { run, carry, prefix } = await open(folder);
    await run('sed -i s/b/c/ old.bat run.cmd');
    applyDiff(folder, (await carry()).diff);
    expect([read(folder, 'old.bat'), read(folder, 'run.cmd')]).toEqual(['a\r\nc\r\n', 'a\r\nc\r\n']);
    expect(['old.bat', 'run.cmd'].map((name) => git(folder, 'show', `${prefix}uncommitted:${name}`))).toEqual([
      'a\r\nc\r\n',
      'a\nc\n',
    ]);
  });

  test('a sparse checkout, whichever side made it', async () => {
    const folder = repository({ 'app/a': 'a\n', 'docs/d': 'd\n', 'lib/l': 'l\n' });
    git(folder, 'sparse-checkout', 'set', 'app', 'lib');
    const { run, carry, apply, prefix } = await open(folder);
    expect(await run('git status --porcelain; git sparse-checkout set app docs; echo b >app/a; ls')).not.toMatch(
      /lib| D /,
    );
    expect((await carry()).diff.match(/^diff .*/gm)).toEqual(['diff --git a/app/a b/app/a']);
    expect(git(folder, 'diff', '--name-only', 'HEAD', `${prefix}uncommitted`)).toBe('app/a\n');
    expect([(await apply()).applied, existsSync(join(folder, 'lib/l')), existsSync(join(folder, 'docs'))]).toEqual([
      ['app/a'],
      true,
      false,
    ]);
  });

  test.each([
    ['a shallow clone', (folder, origin) => git(folder, 'clone', '-q', '--depth=1', `file://${origin}`, '.')],
    ['a clone that borrows its objects', (folder, origin) => git(folder, 'clone', '-q', '--shared', origin, '.')],
    [
      'a clone with no trees',
      (folder, origin) => git(folder, 'clone', '-q', '--filter=tree:0', `file://${origin}`, '.'),
    ],
    [
      'a repository of SHA-256',
      (folder) => {
        git(folder, 'init', '-q', '--object-format=sha256');
        writeFiles(folder, { 'a.txt': 'b\n', 'gone.txt': '' });
        git(folder, 'add', '.');
        git(folder, 'commit', '-qm', 'First');
      },
    ],
  ])('%s', async (_what, make) => {
    const folder = scratch();
    const origin = repository();
    git(origin, 'config', 'uploadpack.allowFilter', 'true');
    writeFiles(origin, { 'a.txt': 'b\n' });
    git(origin, 'commit', '-qam', 'Second');
    make(folder, origin);
    const { run, carry, prefix } = await open(folder);
    await run('echo c >a.txt; git commit -qam Third; printf "\\0\\1" >gone.txt; ln -s a.txt link');
    const { diff } = await carry();
    git(folder, 'merge', '-q', `${prefix}head`);
    applyDiff(folder, diff);
    expect(filesOf(folder)).toMatchObject({ 'a.txt': 'file c\n', 'gone.txt': 'file \0\x01', link: 'link a.txt' });
    git(folder, 'fsck');
  });

  test('Git LFS is clean in the rig, and its pointers and objects come back', async () => {
    const folder = repository();
    git(folder, 'lfs', 'install', '--local');
    writeFiles(folder, {
      '.gitattributes': '*.bin filter=lfs -text\n',
      'big.bin': Buffer.alloc(200_000, 1),
      'other.bin': 'old',
    });
    git(folder, 'add', '.');
    git(folder, 'commit', '-qm', 'Large');
    const { run, carry, prefix } = await open(folder);
    expect(
      await run(
        'git status --porcelain; echo b >a.txt; printf new >new.bin; git add new.bin; git commit -qam Next; printf edited >other.bin',
      ),
    ).toBe('');
    const { diff } = await carry();
    expect(git(folder, 'rev-parse', `${prefix}head:big.bin`)).toBe(git(folder, 'rev-parse', 'HEAD:big.bin'));
    expect(git(folder, 'show', `${prefix}uncommitted:other.bin`)).toMatch(/^version https/);
    git(folder, 'merge', '-q', `${prefix}head`);
    applyDiff(folder, diff);
    expect([read(folder, 'new.bin'), read(folder, 'other.bin')]).toEqual(['new', 'edited']);
  });

  test('a filter that the rig lacks never puts plain text into a commit', async () => {
    const folder = repository();
    for (const way of ['clean', 'smudge']) git(folder, 'config', `filter.hide.${way}`, 'tr a-z n-za-m');
    writeFiles(folder, { '.gitattributes': '*.hid filter=hide\n', 'one.hid': 'plain\n', 'two.hid': 'plain\n' });
    git(folder, 'add', '.');
    git(folder, 'commit', '-qm', 'Hidden');
    const { rig, run, carry, apply, prefix } = await open(folder);
    expect((await rig.info()).notes.join()).toMatch(/lacks the git filter.*one\.hid/);
    expect(await run('git status --porcelain; echo b >a.txt; echo edited >two.hid; git commit -qam Next')).toBe('');
    expect((await carry()).left_behind).toMatchObject([{ path: 'two.hid' }]);
    expect([git(folder, 'show', `${prefix}head:two.hid`), git(folder, 'show', `${prefix}uncommitted:one.hid`)]).toEqual(
      ['cynva\n', 'cynva\n'],
    );
    expect([(await apply()).applied, read(folder, 'two.hid')]).toEqual([['a.txt', 'two.hid'], 'edited\n']);
  });

  test('a rig that has lost its .git, and a host that has pruned what it gave', async () => {
    const folder = repository();
    const first = await open(folder);
    const second = await open(folder);
    await first.run('rm -rf .git; echo b >a.txt');
    expect((await first.carry()).diff).toContain('-a\n+b');
    expect(git(folder, 'show', `${first.prefix}uncommitted:a.txt`)).toBe('b\n');
    for (const name of ['head', 'uncommitted']) git(folder, 'update-ref', '-d', first.prefix + name);
    git(folder, 'commit', '-q', '--amend', '-m', 'Reworded');
    git(folder, 'reflog', 'expire', '--expire=now', '--all');
    git(folder, 'gc', '-q', '--prune=now');
    await second.run('git commit -qm Mine --allow-empty');
    await second.carry();
    expect(git(folder, 'log', '--format=%s', `${second.prefix}head`)).toBe('Mine\nFirst\n');
  });

  test('a machine that was saved in format 1, whose base is of that format', async () => {
    const folder = repository({ long: LINES });
    writeFiles(folder, { untracked: 'host\n' });
    const { rig, run, carry } = await open(folder);
    const stateOf = (name) => `f:${createHash('sha1').update(read(folder, name)).digest('base64url')}`;
    const files = Object.keys(filesOf(folder)).map((name) => [name, stateOf(name), '']);
    await rig.upload('/var/lib/rigyard/base', JSON.stringify({ head: git(folder, 'rev-parse', 'HEAD').trim(), files }));
    await run('rm -r /var/lib/rigyard/originals.git /var/lib/rigyard/batches; sed -i "s/line 3$/rig/" long');
    await rig.exec('kill -KILL $PPID').catch(() => {});
    await expect.poll(() => home.events(rig, 'RigReconnected')).toHaveLength(1);
    expect((await carry()).diff.match(/^[+-][^+-].*/gm)).toEqual(['-line 3', '+rig']);
    writeFiles(folder, { long: withLines({ 20: 'host' }) });
    expect([(await rig.act({ action: 'apply_work' })).applied, read(folder, 'long')]).toEqual([
      ['long'],
      withLines({ 3: 'rig', 20: 'host' }),
    ]);
  });

  test('a change that no event tells of: through a hard link, through memory, and past a full queue', async () => {
    const folder = repository({ mapped: '0000', linked: 'old\n' });
    const { rig, run, carry } = await open(folder);
    const script =
      "import mmap,time;f=open('mapped','r+b');m=mmap.mmap(f.fileno(),0);m[:2]=b'11';print('set',flush=True);time.sleep(999)";
    const { job } = await rig.act({ action: 'job_start', argv: ['python3', '-c', script] });
    await rig.act({ action: 'job_read', job, wait_ms: 60_000 });
    await run('ln linked twin; echo new >twin');
    expect((await carry()).diff).toMatch(/\+\+\+ b\/linked.*\+1100/s);
    await run(`python3 -c "
for n in range(20000): open('%d.log' % (n % 7), 'w').close()"; echo late >a.txt`);
    expect((await carry()).diff).toContain('+late');
  });
});

describe('the diff', () => {
  test("holds only the rig's own changes", async () => {
    const folder = repository({ long: LINES });
    writeFiles(folder, {
      long: withLines({ 1: 'host' }),
      'a.txt': 'edited\n',
      untracked: 'host\n',
      passing: 'soon gone\n',
    });
    rmSync(join(folder, 'gone.txt'));
    const { run, carry, prefix } = await open(folder);
    expect(await carry()).toMatchObject({ diff: '', text: expect.stringContaining('no uncommitted work') });
    await run('sed -i "s/line 3$/rig/" long; echo rig >>untracked');
    writeFiles(folder, { long: withLines({ 1: 'host', 20: 'later' }) });
    rmSync(join(folder, 'passing'));
    const { diff } = await carry();
    expect(diff.match(/^[+-][^+-].*/gm).sort()).toEqual(['+rig', '+rig', '-line 3']);
    applyDiff(folder, diff);
    expect([read(folder, 'long'), read(folder, 'untracked')]).toEqual([
      withLines({ 1: 'host', 3: 'rig', 20: 'later' }),
      'host\nrig\n',
    ]);
    expect(git(folder, 'show', `${prefix}uncommitted:a.txt`)).toBe('edited\n');

    await run('sed -i "s/^rig$/again/" long');
    applyDiff(folder, (await carry()).diff);
    expect(read(folder, 'long')).toBe(withLines({ 1: 'host', 3: 'again', 20: 'later' }));
  });

  test('of a part of a repository applies in that folder, and at the top', async () => {
    const top = repository({ 'packages/web/page.txt': 'old\n' });
    const folder = join(top, 'packages/web');
    const { run, carry } = await open(folder);
    await run('echo new >page.txt; echo built >debug.log');
    const { diff, left_behind } = await carry();
    expect(left_behind).toMatchObject([{ path: 'debug.log' }]);
    for (const where of [folder, top]) {
      git(top, 'checkout', '-q', '.');
      applyDiff(where, diff);
      expect(read(folder, 'page.txt')).toBe('new\n');
    }
  });
});

test('a later carry-back takes away nothing that an earlier one delivered', async () => {
  const folder = repository();
  const { run, carry, prefix } = await open(folder);
  await run('git switch -qc attempt-1; echo one >a.txt; git commit -qam One; git tag try; echo loose >loose');
  await carry();
  await run(
    'rm loose; git switch -q main; git branch -qD attempt-1; git switch -qc attempt-2; echo two >a.txt; git commit -qam Two; git tag -f try',
  );
  expect((await carry()).text).toContain('kept, under earlier/');
  const shown = [
    'heads/attempt-1:a.txt',
    'heads/attempt-2:a.txt',
    'earlier/1/uncommitted:loose',
    'earlier/1/tags/try:a.txt',
  ];
  expect(shown.map((what) => git(folder, 'show', prefix + what))).toEqual(['one\n', 'two\n', 'loose\n', 'one\n']);
  const refs = git(folder, 'for-each-ref');
  await carry();
  expect([git(folder, 'for-each-ref'), refs.includes(`${prefix}uncommitted`)]).toEqual([refs, false]);
});
