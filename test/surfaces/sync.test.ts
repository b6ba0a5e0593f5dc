import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, onTestFinished, test } from 'vitest';
import { EVERYTHING } from '../support/scope.js';
import { scratch, writeFiles } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { CLI, sharedServer } from '../support/home.js';
import { openProject, PLACES, remoteEnv } from '../support/project.js';

const home = sharedServer();

describe.each(PLACES)('with the folder on %s', (where) => {
  // A remote client runs the same code. The other cases show that its steps reach the rig.
  const sameCode = test.runIf(EVERYTHING || where === 'the server');
  async function open(folder) {
    const project = await openProject(home, folder, where);
    expect((await project.rig.info()).worktree).toBe(where === 'the server' ? folder : null);
    return project;
  }

  test('sync brings later edits, keeps what the rig made, and reports what both changed', async () => {
    const folder = repository({
      both: '0',
      same: '0',
      mine: '0',
      'run.sh': '',
      'old/file': '',
      'was-file': '',
      'was-folder/x': '',
      edited: '0',
    });
    const { sh, sync, cli } = await open(folder);
    await sh('mkdir -p node_modules/x; echo -n rig | tee both mine edited old/built >new-both; echo -n 1 >same');
    for (const name of ['gone.txt', 'old', 'was-file', 'was-folder', 'edited'])
      rmSync(join(folder, name), { recursive: true });
    writeFiles(folder, {
      'a.txt': 'b\n',
      both: 'host',
      'new-both': 'host',
      same: '1',
      'sub/日本 #1': 'new',
      '.env': 'KEY=1',
      'x.log': '',
      'was-file/in': '',
      'was-folder': '',
    });
    chmodSync(join(folder, 'run.sh'), 0o755);
    symlinkSync('a.txt', join(folder, 'link'));

    const conflicts = ['both', 'edited', 'new-both'];
    const first = await sync();
    expect({ ...first, removed: first.removed.sort() }).toEqual({
      copied: ['a.txt', 'link', 'run.sh', 'sub/日本 #1', 'was-file/in', 'was-folder'],
      removed: ['gone.txt', 'old/file', 'was-folder/x'],
      conflicts,
    });
    expect(
      await sh(
        'cat link both mine old/built; ls -d node_modules/x .env x.log gone.txt; test -x run.sh -a -f was-folder && echo ok',
      ),
    ).toBe('b\nrigrigrignode_modules/x\nok\n');
    expect(await sync()).toEqual({ copied: [], removed: [], conflicts });
    expect((await cli('sync')).status).toBe(1);
    expect(await sync('--overwrite')).toEqual({ copied: ['both', 'new-both'], removed: ['edited'], conflicts: [] });
    expect(await sh('cat both mine')).toBe('hostrig');
  });

  sameCode("sync follows the host's commits, unless the rig has its own", async () => {
    const folder = repository();
    const { sh, sync } = await open(folder);
    git(folder, 'checkout', '-qb', 'feature');
    writeFiles(folder, { 'a.txt': 'b\n' });
    git(folder, 'commit', '-qam', 'On the host');
    await sync();
    expect(await sh('git status --porcelain -b; git log -1 --format=%s; git commit -qm Mine --allow-empty')).toBe(
      '## feature\nOn the host\n',
    );
    git(folder, 'commit', '-qm', 'Later', '--allow-empty');
    await sync();
    expect(await sh('git log -1 --format=%s; git log -1 --format=%s host/HEAD')).toBe('Mine\nLater\n');
  });

  test('work comes back as refs and a diff, and nothing else changes or runs on the host', async () => {
    const folder = repository({ '.env': 'KEY=1\n' });
    const mark = join(scratch(), 'ran');
    writeFileSync(join(folder, '.git/hooks/reference-transaction'), `#!/bin/sh\ntouch ${mark}\n`, { mode: 0o755 });
    const { rig, sh, carry, cli } = await open(folder);
    await sh(`echo b >a.txt; git commit -qam Second; git branch side/one HEAD~1
      git config core.sshCommand 'touch ${mark}'; mkdir -p .git/hooks; echo 'touch ${mark}' >.git/hooks/post-checkout
      echo c >a.txt; printf '\\0\\377' >new.bin; printf 'caf\\351\\n' >latin; touch built.log`);
    const state = () => [
      ...['HEAD', 'index', 'config'].map((name) => readFileSync(join(folder, '.git', name))),
      readdirSync(join(folder, '.git/hooks')),
      readdirSync(folder),
      git(folder, 'branch', '-v'),
    ];
    const before = state();
    const prefix = `refs/rigs/${rig.id}/`;
    expect(Object.keys((await carry()).refs)).toEqual(
      ['head', 'heads/main', 'heads/side/one', 'uncommitted'].map((name) => prefix + name),
    );
    expect([state(), existsSync(mark)]).toEqual([before, false]);
    expect(git(folder, 'log', '--format=%s', `${prefix}uncommitted`)).toBe('Uncommitted work\nSecond\nFirst\n');
    expect(await sh('git status --porcelain')).toBe(' M a.txt\n?? latin\n?? new.bin\n');

    const { bytes } = await cli('carry-back');
    git(folder, 'merge', '-q', `${prefix}head`);
    execFileSync('git', ['apply'], { cwd: folder, input: bytes });
    git(folder, 'add', '.');
    expect([
      git(folder, 'diff', '--cached', `${prefix}uncommitted`),
      git(folder, 'fsck', '--strict', '--no-dangling'),
      existsSync(join(folder, '.env')),
    ]).toEqual(['', '', true]);

    await sh('git add .; git commit -qm Third; git branch -m side/one side');
    expect((await carry()).diff).toBe('');
    expect(git(folder, 'for-each-ref', '--format=%(refname:lstrip=3)', prefix)).toBe('head\nheads/main\nheads/side\n');
  });

  test('sync refuses a folder that the rig is no copy of', async () => {
    const folder = repository();
    const { sh, cli } = await open(folder);
    expect(await cli('sync', scratch({ other: '' }))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`a copy of ${folder}`),
    });
    expect([await sh('ls'), (await cli('sync', `${folder}/.`)).status]).toEqual(['a.txt\ngone.txt\n', 0]);
  });

  sameCode('carry-back suggests a merge only for new commits, and one that works over synced edits', async () => {
    const folder = repository();
    const { sh, sync, cli } = await open(folder);
    const said = async () => (await cli('carry-back')).stderr;
    git(folder, 'commit', '-q', '--amend', '-m', 'Reworded');
    expect(await said()).toContain('no new commits');
    writeFiles(folder, { 'a.txt': 'b\n', added: 'new\n' });
    await sync();
    await sh('git switch -qc side; git commit -qm Aside --allow-empty; git switch -q main');
    expect(await said()).toContain('on its other branches');

    await sh('git branch -D side; touch mine; git add .; git commit -qm Mine');
    const merge = /git (merge .*)/.exec(await said())[1].split(' ');
    expect(() => git(folder, ...merge)).toThrow(/untracked.*added/s);
    git(folder, 'add', 'added');
    git(folder, ...merge);
    expect([
      git(folder, 'log', '-1', '--format=%s'),
      git(folder, 'status', '--porcelain'),
      git(folder, 'stash', 'list'),
    ]).toEqual(['Mine\n', '', '']);
    expect(await said()).toContain('no new commits');
  });

  sameCode('a folder that is not git gets a diff, which shows nothing that was left out', async () => {
    const folder = scratch({
      'a.txt': 'a\r\n',
      gone: 'x\n',
      both: '0\n',
      '.env': 'KEY=hush\n',
      '.gitattributes': '* text\n',
    });
    const { sh, carry } = await open(folder);
    expect((await carry()).diff).toBe('');
    await sh(
      `printf 'b\\r\\n' >a.txt; rm gone; echo 1 >both; echo KEY=rig >.env; mkdir -p node_modules sub; touch node_modules/x; echo new >'sub/né w'`,
    );
    writeFiles(folder, { both: '2\n' });
    const { refs, diff, conflicts } = await carry();
    expect([refs, conflicts, /hush|node_modules/.test(diff)]).toEqual([{}, ['both'], false]);
    execFileSync('git', ['apply', '--exclude=.env'], { cwd: folder, input: diff, stdio: 'pipe' });
    expect(['a.txt', 'sub/né w'].map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual(['b\r\n', 'new\n']);
    expect(existsSync(join(folder, 'gone'))).toBe(false);
  });
});

test.each([
  [
    'a tree that holds .git',
    `tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:a.txt) | git mktree); git update-ref refs/heads/bad $(git commit-tree -m x $tree)`,
  ],
  [
    'a commit that was left out',
    `git commit -qm x --allow-empty; printf '#!/bin/sh\\n[ $1 = pack-objects ] && exec </dev/null\\nexec /usr/bin/git "$@"\\n' >/usr/local/bin/git; chmod +x /usr/local/bin/git`,
  ],
  [
    'a ref that climbs out',
    `printf '#!/bin/sh\\n[ $1 = for-each-ref ] && exec echo $(git rev-parse HEAD) heads/../../../heads/x\\nexec /usr/bin/git "$@"\\n' >/usr/local/bin/git; chmod +x /usr/local/bin/git`,
  ],
])('%s is refused, and leaves nothing on the host', async (_what, command) => {
  const folder = repository();
  const rig = await home.rig({ worktree: folder });
  const files = () => readdirSync(join(folder, '.git'), { recursive: true, encoding: 'utf8' }).sort();
  const before = files();
  await rig.exec(command);
  await expect(rig.act({ action: 'carry_back' })).rejects.toMatchObject({ code: 'action_failed' });
  expect(files()).toEqual(before);
});

test('a repository with no commit, and a linked worktree, carry back too', async () => {
  const empty = scratch({ file: '' });
  const main = repository();
  git(empty, 'init', '-q');
  const linked = join(scratch(), 'linked');
  mkdirSync(linked);
  git(main, 'worktree', 'add', '-q', linked);
  for (const folder of [empty, linked]) {
    const rig = await home.rig({ worktree: folder });
    await rig.exec('touch new');
    expect((await rig.act({ action: 'carry_back' })).text).toMatch(/no new commits.*b\/new/s);
    expect(git(folder, 'ls-tree', '--name-only', `refs/rigs/${rig.id}/uncommitted`)).toContain('new');
  }
});

test('with a remote server, `mcp` uploads its folder, syncs it, and carries back locally', async () => {
  const cwd = repository({ '.env': '' });
  const client = new Client({ name: 'far', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp'],
      cwd,
      env: { ...home.env, ...(await remoteEnv(home)) },
    }),
  );
  onTestFinished(() => client.close());
  const use = async (args) =>
    (await client.callTool({ name: 'terminal_use', arguments: args }, { timeout: 240_000 })).content[0].text;
  expect(await use({ action: 'exec', command: 'cat a.txt' })).toMatch(/as secrets: ".env".*is a jail.*\na\n/s);
  writeFiles(cwd, { 'a.txt': 'b\n' });
  expect(await use({ action: 'sync' })).toContain('copied: a.txt');
  await use({ action: 'exec', command: 'git commit -qam Far' });
  const [ref] = /refs\/rigs\/\w+\/head/.exec(await use({ action: 'carry_back' }));
  expect(git(cwd, 'show', `${ref}:a.txt`)).toBe('b\n');
});
