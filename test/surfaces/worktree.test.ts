import { IMAGES } from '../support/scope.js';
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, writeFiles } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { eventually, freshHome, ON_JAIL, sharedServer } from '../support/home.js';

const home = sharedServer();

async function copyOf(worktree) {
  const rig = await home.rig({ worktree });
  return { sh: async (command) => (await rig.exec(command)).stdout, notes: (await rig.info()).notes.join('\n') };
}

test('history, staged and unstaged changes, modes and links arrive', async () => {
  const folder = repository();
  writeFiles(folder, {
    'a.txt': 'changed\n',
    'staged.txt': '',
    'run 日本.sh': 'echo ran',
    [`${'deep/'.repeat(30)}file`]: '',
  });
  chmodSync(join(folder, 'run 日本.sh'), 0o755);
  symlinkSync('a.txt', join(folder, 'link'));
  git(folder, 'add', 'staged.txt');
  git(folder, 'rm', '-q', 'gone.txt');
  const { sh } = await copyOf(folder);
  expect(await sh('git status --porcelain')).toBe(git(folder, 'status', '--porcelain'));
  expect(await sh('git log --format=%s; git fsck && ./run*; readlink link; rm a.txt')).toBe('First\nran\na.txt\n');
  expect(existsSync(join(folder, 'a.txt'))).toBe(true);
});

test('ignored files, secrets and credentials stay behind, and are named', async () => {
  const folder = repository({ '.env.example': 'KEY=' });
  const outside = scratch({ secret: 'hunter2' });
  writeFiles(folder, {
    'node_modules/x': '',
    'a.log': '',
    '.env': 'hunter2',
    'app/.env.local': 'hunter2',
    '.npmrc': '//r.test/:_authToken=hunter2',
  });
  symlinkSync(join(outside, 'secret'), join(folder, 'link'));
  git(folder, 'add', '.env');
  git(folder, 'remote', 'add', 'origin', 'https://ada:hunter2@forge.test/a.git');
  git(folder, 'config', 'http.extraheader', 'Authorization: hunter2');
  const { sh, notes } = await copyOf(folder);
  expect(await sh('ls -A')).toBe('.env.example\n.git\n.gitignore\na.txt\napp\ngone.txt\nlink\n');
  expect(await sh('grep -Rl hunter2 .; git cat-file --batch-all-objects --batch | grep -a hunter2')).toBe('');
  expect(await sh('git remote get-url origin')).toBe('https://forge.test/a.git\n');
  for (const named of ['".env"', 'app/.env.local', '.npmrc', 'node_modules', 'a.log', 'credentials'])
    expect(notes).toContain(named);
});

test('secrets are found by what they hold too, and the person whose folder it is can include one', async () => {
  const key = `-----BEGIN OPENSSH PRIVATE KEY-----\r\n${'A'.repeat(70)}\r\n-----END OPENSSH PRIVATE KEY-----\r\n`;
  const folder = repository({ 'test/fixture.pem': key });
  const secrets = {
    id_ed25519_work: key,
    deploy_key: key,
    '.kube/config': '',
    'cluster.yaml': 'apiVersion: v1\r\nkind: Config\r\nusers:\r\n- user:\r\n    token: abcdef1234567890\r\n',
    'terraform.tfstate': '{}',
    'notes.txt': `ghp_${'a'.repeat(36)}`,
  };
  writeFiles(folder, {
    ...secrets,
    'id_rsa.pub': '',
    'doc.md': 'AKIAIOSFODNN7EXAMPLE',
    '.ssh/one': '1',
    '.ssh/two': '',
    'a.log': '',
  });
  const listing = 'find . -name .git -prune -o -type f -printf "%P\\n" | LC_ALL=C sort | xargs';
  const { sh, notes } = await copyOf(folder);
  expect(await sh(listing)).toBe('.gitignore a.txt doc.md gone.txt id_rsa.pub test/fixture.pem\n');
  for (const name of Object.keys(secrets)) expect(notes).toContain(name.replace('/config', ''));

  const rig = await home.rig({ worktree: folder, include: ['./deploy_key', '.ssh/one', 'a.log', 'typo'] });
  expect((await rig.info()).notes).toContain('Named with --include, but not found in the folder: "typo".');
  writeFiles(folder, { '.ssh/one': '2', 'doc.md': key });
  expect(await rig.act({ action: 'sync' })).toMatchObject({
    copied: ['.ssh/one'],
    removed: [],
    text: expect.stringContaining('secret: doc.md'),
  });
  expect((await rig.exec(listing)).stdout).toBe(
    '.gitignore .ssh/one a.log a.txt deploy_key doc.md gone.txt id_rsa.pub test/fixture.pem\n',
  );
  const { yard } = await home.principal({ name: 'bot', kind: 'agent', worktree: folder, include: ['a.log'] });
  await expect(yard.open({ surface: 'terminal', include: ['deploy_key'] })).rejects.toMatchObject({
    code: 'forbidden',
  });
  expect((await (await home.rig({}, yard)).exec('ls a.log deploy_key')).stdout).toBe('a.log\n');
});

test('a linked worktree stands alone, on its own branch', async () => {
  const linked = join(scratch(), 'linked');
  git(repository(), 'worktree', 'add', '-qb', 'side', linked);
  writeFiles(linked, { 'a.txt': 'side\n' });
  const { sh } = await copyOf(linked);
  expect(await sh('git branch --show-current; git log --format=%s; git status --porcelain')).toBe(
    'side\nFirst\n M a.txt\n',
  );
});

test('a plain folder, an empty repository and a part of a repository arrive', async () => {
  const plain = await copyOf(scratch({ a: '', 'b.log': '', '.gitignore': '*.log\r\n', '.env': '' }));
  expect(await plain.sh('ls -A')).toBe('.gitignore\na\n');
  const empty = scratch({ a: '' });
  git(empty, 'init', '-q');
  expect(await (await copyOf(empty)).sh('git status --porcelain')).toBe('?? a\n');
  const part = await copyOf(join(repository({ 'app/b.txt': '', 'app/c.log': '' }), 'app'));
  expect([await part.sh('ls -A'), part.notes]).toEqual(['b.txt\n', expect.stringContaining('no history')]);
});

test('the server keeps its own home out of a worktree', async () => {
  const parent = scratch({ a: '', 'home/settings.toml': ON_JAIL + IMAGES });
  const own = freshHome();
  const { stdout, stderr } = await own.cli(['run', '--worktree', parent, 'ls'], {
    env: { RIGYARD_HOME: join(parent, 'home') },
  });
  expect([stdout, stderr]).toEqual(['a\n', expect.stringContaining("Rigyard's own")]);
  await expect.poll(() => existsSync(join(parent, 'home/server.json'))).toBe(false);
});

test('others get only folders that the owner has granted, whatever the links', async () => {
  const root = scratch({ 'app/a': '' });
  const secret = scratch();
  symlinkSync(secret, join(root, 'way-out'));
  const granting = await freshHome(`${ON_JAIL}worktree_roots = ["${root}"]`).start();
  const { yard } = await granting.principal({ name: 'ada', kind: 'person', role: 'admin' });
  const open = (worktree) => yard.open({ surface: 'terminal', worktree });
  expect((await (await open(join(root, 'app'))).exec('ls')).stdout).toBe('a\n');
  for (const path of [secret, join(root, 'way-out'), `${root}/..`, `${root}-sibling`]) {
    await expect(open(path)).rejects.toMatchObject({ code: 'forbidden' });
  }
  await expect(open(join(root, 'none'))).rejects.toThrow(/^worktree: there is no folder/);
  const relative = await granting.http('POST', '/v1/rigs', { body: { surface: 'terminal', worktree: 'app' } });
  expect(relative.body.detail).toMatch(/^worktree: must be an absolute path/);
});

test('a server that is killed as it packs a worktree leaves no copy in the temporary folder', async () => {
  const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const temporary = scratch();
  // It hangs until its server has gone.
  const slow = scratch({
    git: `#!/bin/sh\n[ -z "$(ls "$TMPDIR")" ] || while echo; do sleep 0.1; done >&2\nexec ${real} "$@"\n`,
  });
  chmodSync(join(slow, 'git'), 0o755);
  const own = await freshHome(ON_JAIL, { TMPDIR: temporary, PATH: `${slow}:${process.env.PATH}` }).start();
  await own.yard.start({ surface: 'terminal', worktree: repository() });
  await eventually(() => readdirSync(temporary).length);
  await own.stop('SIGKILL');
  await expect.poll(() => readdirSync(temporary)).toEqual([]);
});
