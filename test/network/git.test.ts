import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.js';
import { standInForge } from '../support/forge.js';
import { git, repository } from '../support/git.js';
import { eventually, freshHome, ON_JAIL, ON_QEMU } from '../support/home.js';
import { MAPPED, TRUSTING } from '../support/outside.js';
import { run } from '../support/project.js';

const COMMIT = 'git commit -qm more --allow-empty';
const QUIET = { env: { GIT_TERMINAL_PROMPT: '0' } };

async function setUp({ provider, tokenMs, backend = ON_JAIL, more = '' } = {}) {
  const forge = await standInForge({ tokenMs });
  const home = await freshHome(`${backend}${MAPPED}${forge.settings[provider] ?? ''}${more}`, TRUSTING).start();
  if (!provider) await home.cli(['forge', 'login', `https://${forge.host}/`], { input: 'personal-token-1\n' });
  const open = (request = {}, yard = home.yard) =>
    home.rig({ repository: forge.url(), allow: [forge.host], ...request }, yard);
  const minted = () => forge.tokens.slice(1).map(({ path, write, revoked }) => ({ path, write, revoked }));
  return { forge, home, open, minted };
}

test("in a virtual machine a person's rig clones and pushes with their token, which stays on the host", async () => {
  const { forge, home, open } = await setUp({ backend: ON_QEMU });
  const old = forge.head();
  const rig = await open();
  const { exit_code, stderr } = await rig.exec(
    `head -c 3000000 /dev/urandom >big; git add big; ${COMMIT}; GIT_TRACE_CURL=1 GIT_TRACE_CURL_NO_DATA=1 GIT_TRACE_REDACT=0 git push`,
  );
  expect(exit_code).toBe(0);
  expect(stderr).toContain('x-you-sent: Basic hidden');
  expect(stderr).not.toContain(btoa('x-access-token:personal-token-1'));
  const pushed = {
    repository: `https://${forge.host}/team/app`,
    ref: 'refs/heads/main',
    old_commit: old,
    new_commit: forge.head(),
    credential: { kind: 'login', person: 'owner' },
  };
  expect((await home.events(rig, 'GitPushed')).map(({ data }) => data)).toEqual([pushed]);
  expect(forge.head()).not.toBe(old);
  expect((await rig.exec(`git fetch ${forge.url('other')}`)).stderr).toContain("only for this rig's own repositories");
});

test('a partial clone fetches what it lacks, and its work comes back', async () => {
  const { forge, home } = await setUp();
  const source = repository();
  git(source, 'commit', '-qm', 'Base', '--allow-empty');
  git(source, 'branch', 'old');
  writeFileSync(join(source, 'a.txt'), 'a\nb\n');
  git(source, 'commit', '-qam', 'Later');
  git(source, 'push', '-qf', forge.folder, 'main', 'old');
  git(forge.folder, 'config', 'uploadpack.allowFilter', 'true');
  const worktree = scratch();
  git(worktree, 'clone', '-q', '--filter=blob:none', `file://${forge.folder}`, '.');
  git(worktree, 'remote', 'set-url', 'origin', forge.url());
  const rig = await home.rig({ worktree, allow: [forge.host] });
  const said = await run(
    rig,
    'git blame -s a.txt | wc -l; git switch -q old; cat a.txt; touch mine; git add mine; git commit -qm Mine',
  );
  expect(said).toBe('2\na\n');
  await rig.act({ action: 'carry_back' });
  expect(git(worktree, 'log', '-1', '--format=%s', `refs/rigs/${rig.id}/heads/old`)).toBe('Mine\n');
  git(worktree, 'fsck');
});

test('a rig that cloned its repository has no work until it makes some, and that goes to any clone', async () => {
  const { forge, home, open } = await setUp();
  expect((await (await open()).close()).rescued).toBe(false);
  const rig = await open();
  await run(rig, `${COMMIT}; echo b >a.txt`);
  await rig.close();
  const clone = scratch();
  git(clone, 'clone', '-q', forge.folder, '.');
  await home.cli(['carry-back', rig.id, clone, '--apply']);
  expect([
    git(clone, 'log', '-1', '--format=%s', `refs/rigs/${rig.id}/head`),
    git(clone, 'status', '--porcelain'),
  ]).toEqual(['more\n', ' M a.txt\n']);
});

test("the credential is for git's own requests to the rig's own repositories, on allowed hosts", async () => {
  const { forge, home, open } = await setUp();
  const rig = await open();
  forge.requests.length = 0;
  const paths = [
    'api/v3/user',
    'team/app.git/HEAD',
    'team/app.git/../other.git/info/refs?service=git-upload-pack',
    'team/app.git/%2e%2e/other.git/info/refs?service=git-upload-pack',
  ];
  await rig.exec(
    `git remote add other ${forge.url('other')}; git fetch other; for path in '${paths.join("' '")}'; do curl --path-as-is "https://${forge.host}/$path"; done`,
    QUIET,
  );
  expect(forge.requests.map(({ headers }) => headers.authorization)).toEqual(Array(5).fill(undefined));

  await expect(open({ allow: [] })).rejects.toThrow(`add --allow ${forge.host}`);
  const ada = await home.principal({ name: 'ada', kind: 'person' });
  await expect(open({}, ada.yard)).rejects.toMatchObject({
    code: 'rig_closed',
    guestText: expect.stringContaining(`\`rigyard forge login ${forge.host}\``),
  });
  await home.yard.forgeLogout(forge.host);
  expect(await rig.exec('git fetch origin')).toMatchObject({
    exit_code: 128,
    stderr: expect.stringContaining(`\`rigyard forge login ${forge.host}\``),
  });
});

test('a rig starts from a tag or a commit, and an SSH-style remote goes over HTTPS', async () => {
  const { forge, open } = await setUp();
  for (const ref of ['v1', forge.head('v1')]) {
    const rig = await open({ repository: 'git@a.test:team/app.git', ref });
    expect((await rig.exec('git log --format=%s; git status --porcelain')).stdout).toBe('First\n');
  }
  await expect(open({ ref: 'nope' })).rejects.toMatchObject({ guestText: expect.stringContaining('nope') });
  const worktree = repository();
  git(worktree, 'remote', 'add', 'origin', 'ssh://git@a.test:2222/team/app.git');
  const rig = await open({ repository: null, worktree });
  expect((await rig.exec('git fetch -q && git log --format=%s -1 origin/main')).stdout).toBe('Second\n');
});

test('a rig that an agent opened fetches, and cannot push even with a secret', async () => {
  const { forge, home } = await setUp();
  const worktree = repository();
  git(worktree, 'remote', 'add', 'origin', forge.url());
  await home.yard.setSecret('TOKEN', { value: 'personal-token-1', hosts: [forge.host] });
  const { yard } = await home.principal({ name: 'bot', kind: 'agent', worktree, allow: [forge.host] });
  const rig = await home.rig({}, yard);
  expect((await rig.exec('git fetch')).exit_code).toBe(0);
  expect((await rig.exec('git push origin HEAD:refs/heads/new')).stderr).toContain('can fetch, but not push');
  const line = `${forge.head()} ${'0'.repeat(40)} refs/tags/v1\\0report-status`;
  for (const path of ['git-receive-pack', 'git-receive-pac%6b?x=git-upload-pack']) {
    const { stdout } = await rig.exec(
      `printf '0070${line}0000' | curl -s -u "x:$TOKEN" --data-binary @- 'https://${forge.host}/team/app.git/${path}'`,
    );
    expect(stdout).toContain('ng refs/tags/v1');
  }
  expect(forge.requests.filter(({ url }) => url.includes('receive'))).toEqual([]);
  expect((await home.events(rig, 'GitPushRefused')).map(({ data }) => data.reason)).toEqual([
    'opened_by_agent',
    'opened_by_agent',
  ]);
  // Naming a repository does not make it the agent's own.
  await expect(home.rig({ repository: forge.url('other') }, yard)).rejects.toMatchObject({ code: 'rig_closed' });
});

test.each(['an action', 'a keystroke'])(
  'after %s of an agent, each push waits on an ask to the opener',
  async (how) => {
    const { forge, home, open } = await setUp();
    const rig = await open();
    const bot = await home.principal({ name: 'bot', kind: 'agent' });
    const admin = await home.principal({ name: 'root', kind: 'person', role: 'admin' });
    await bot.yard.rig(rig.id).act({ action: 'list_files' });
    expect((await rig.exec(`${COMMIT}; git push`)).exit_code).toBe(0);
    if (how === 'an action') await bot.yard.rig(rig.id).exec('true');
    else {
      using terminal = await bot.yard.rig(rig.id).terminal();
      await terminal.write('echo $((6*7))\r');
      await rig
        .act({ action: 'pty_screen', wait_for: '42' })
        .catch(() => eventually(async () => (await home.events(rig, 'InputAdmitted')).length));
    }

    for (const answer of ['no', 'yes', 'no']) {
      const old = forge.head();
      const pushing = rig.exec(`${COMMIT}; git push`);
      const ask = await eventually(async () => (await home.yard.asks())[0]);
      expect(ask).toMatchObject({
        topic: 'push',
        person: 'owner',
        question: expect.stringContaining(`refs/heads/main from ${old.slice(0, 12)}`),
      });
      await expect(admin.yard.rig(rig.id).answer(ask.id, 'yes')).rejects.toMatchObject({ code: 'forbidden' });
      await rig.answer(ask.id, answer);
      const { exit_code, stderr } = await pushing;
      expect([exit_code, forge.head() === old, stderr.includes('did not approve')]).toEqual(
        answer === 'yes' ? [0, false, false] : [1, true, true],
      );
    }
    const { text } = await bot.yard.rig(rig.id).exec('git push', { timeout_ms: 3000 });
    expect(text).toMatch(/push has waited for owner.*`rigyard asks`.*timed out/s);
    await eventually(async () => (await home.yard.asks()).length === 0);
  },
);

test('a ref that the forge rejects is recorded as refused', async () => {
  const { forge, home, open } = await setUp();
  writeFileSync(join(forge.folder, 'hooks/update'), '#!/bin/sh\n[ "$1" != refs/heads/main ]\n', { mode: 0o755 });
  const rig = await open();
  await rig.exec(`${COMMIT}; git push origin main main:side`);
  const refs = async (type) => (await home.events(rig, type)).map(({ data }) => data.ref);
  expect([await refs('GitPushed'), await refs('GitPushRefused')]).toEqual([['refs/heads/side'], ['refs/heads/main']]);
});

test.each([
  ['github', 'github_app'],
  ['gitlab', 'gitlab_project'],
])(
  '%s tokens are for one repository, write only for a push, and are revoked at close, even after a crash',
  async (provider, kind) => {
    const { home, open, minted } = await setUp({ provider });
    const rig = await open();
    await rig.exec('git fetch');
    expect(minted()).toEqual([{ path: 'team/app', write: false, revoked: false }]);
    expect((await rig.exec(`${COMMIT}; git push`)).exit_code).toBe(0);
    expect((await home.events(rig, 'GitPushed'))[0].data.credential).toEqual({ kind, person: 'owner' });
    await home.stop('SIGKILL');
    await (await home.start()).yard.rig(rig.id).close();
    expect(minted()).toEqual([false, true].map((write) => ({ path: 'team/app', write, revoked: true })));
  },
);

test('a token that the forge failed to revoke is revoked later, and a provider serves only what it is set to', async () => {
  const { forge, home, open, minted } = await setUp({ provider: 'gitlab', more: 'repositories = ["Team/App"]\n' });
  await expect(open({ repository: forge.url('other') })).rejects.toMatchObject({ code: 'rig_closed' });
  const stranger = await home.principal({ name: 'sam', kind: 'person', workspace: 'other' });
  await expect(open({}, stranger.yard)).rejects.toMatchObject({ code: 'rig_closed' });
  const rig = await open();
  forge.apiDown = true;
  expect((await rig.exec(`${COMMIT}; git push`)).stderr).toContain('answered 503');
  Object.assign(forge, { apiDown: false, cannotRevoke: true });
  await home.stop();
  forge.cannotRevoke = false;
  expect(minted()).toEqual([{ path: 'team/app', write: false, revoked: false }]);
  await home.start();
  await eventually(() => minted()[0].revoked);
});

test("GitHub's slowness to know a token is waited out, a rename is named, and a rate limit is kept to", async () => {
  const { forge, open } = await setUp({ provider: 'github' });
  forge.lateTokens = 1;
  const rig = await open();
  await expect(open({ repository: forge.url('renamed') })).rejects.toMatchObject({
    guestText: expect.stringContaining('team/renamed was renamed or moved'),
  });

  const reset = Math.floor(Date.now() / 1000) + 1800;
  forge.limit = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(reset) };
  forge.requests.length = 0;
  const { stderr } = await rig.exec(`${COMMIT}; git push; git push`);
  const ends = [...stderr.matchAll(/limits requests until (\S+Z)/g)].map(([, time]) =>
    Math.floor(Date.parse(time) / 1000),
  );
  expect([ends, forge.requests.length]).toEqual([[reset, reset], 1]);
});

test('with tokens that live 2 s, a rig that was parked past their end still pushes', async () => {
  const { forge, open } = await setUp({ provider: 'github', tokenMs: 2000 });
  const rig = await open();
  await rig.park();
  await eventually(() => forge.tokens.slice(1).every(({ expires }) => expires < Date.now()));
  expect((await rig.exec(`${COMMIT}; git push -q && git rev-parse HEAD`)).stdout.trim()).toBe(forge.head());
});
