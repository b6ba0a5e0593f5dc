import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EVERYTHING } from '../support/scope.js';
import { listProcesses, signalProcess, withDescendants } from '../../src/adapters/host/process-table.js';
import { scratch } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { collect, eventually, freshHome, ON_JAIL, ON_QEMU, sharedServer } from '../support/home.js';
import { overStdio } from '../support/mcp.js';
import { applyDiff, filesOf, openProject, PLACES, read, remoteEnv, run } from '../support/project.js';

const home = sharedServer();
const WORK = 'echo b >a.txt; git commit -qam Mine; echo c >a.txt; git stash -q; git branch side; echo loose >loose';
const OFTEN = '[rescue]\nevery = "100ms"\n';

async function working(own, request = {}) {
  const folder = repository();
  const rig = await own.yard.open({ surface: 'terminal', worktree: folder, ...request });
  await run(rig, WORK);
  return { folder, rig };
}

async function expectCarried(own, folder, id, env = {}) {
  const { stdout, stderr } = await own.cli(['carry-back', id], { env });
  const show = (what) => git(folder, 'show', `refs/rigs/${id}/${what}`);
  expect([stdout, stderr]).toEqual([expect.stringContaining('+loose'), expect.stringContaining('git merge')]);
  expect(['head:a.txt', 'heads/side:a.txt', 'stash/0:a.txt', 'uncommitted:loose'].map(show)).toEqual([
    'b\n',
    'b\n',
    'c\n',
    'loose\n',
  ]);
}

const gone = (rig) => eventually(async () => ((info) => /closed|failed/.test(info.state) && info)(await rig.info()));
const hasDraft = (own, id) => existsSync(join(own.folder, 'rescues', id, 'draft.json'));

test.each(PLACES)('a close saves the work, says so, and changes nothing on %s until it is asked for', async (where) => {
  const folder = repository();
  const { rig, run, cli, env } = await openProject(home, folder, where);
  await run(WORK);
  await rig.park();
  const before = [filesOf(folder), git(folder, 'for-each-ref'), git(folder, 'count-objects', '-v')];
  expect((await cli('close')).stdout).toContain(`run \`rigyard carry-back ${rig.id}\``);
  expect([filesOf(folder), git(folder, 'for-each-ref'), git(folder, 'count-objects', '-v')]).toEqual(before);
  expect(await rig.info()).toMatchObject({ rescued: true, rescue: { files: 2, refs: 3 } });
  await expect(rig.exec('true')).rejects.toThrow(/is gone.*that is saved/);
  const listed = async () => (await home.cli(['ls'], { env })).stdout;
  expect(await listed()).toMatch(new RegExp(`not carried back.*${rig.id}.*${folder}`, 's'));
  expect((await home.cli(['open', '--worktree', folder], { env })).stderr).toContain(`Rig ${rig.id} ended with work`);

  let shown = '';
  await rig.stream({ action: 'diff' }, { onOutput: (_channel, bytes) => (shown += Buffer.from(bytes)) });
  expect(shown).toMatch(/-a\n\+b.*\+loose/s);
  await expectCarried(home, folder, rig.id, env);
  expect(await listed()).not.toContain(rig.id);
  await home.cli(['carry-back', rig.id.slice(4, 12), '--apply'], { env });
  expect([read(folder, 'a.txt'), read(folder, 'loose')]).toEqual(['b\n', 'loose\n']);
  expect(await collect(home.yard.audit({ rig: rig.id, type: 'RescueCarriedBack' }))).toMatchObject([
    { data: { applied: false } },
    { data: { applied: true } },
  ]);
});

test('nothing is saved without work, after a carry-back, or when its closer wants none', async () => {
  const folder = repository();
  const [idle, carried, again, discarded] = await Promise.all([1, 2, 3, 4].map(() => home.rig({ worktree: folder })));
  await run(idle, 'git status; mkdir node_modules; touch node_modules/x a.txt');
  for (const rig of [carried, again, discarded]) await run(rig, WORK);
  for (const rig of [carried, again]) await rig.act({ action: 'carry_back' });
  await run(again, 'echo more >loose');
  await home.cli(['close', '--discard', discarded.id]);
  let scoped;
  {
    await using rig = (scoped = await home.yard.open({ surface: 'terminal' }));
    await run(rig, 'touch file');
  }
  const closed = await Promise.all([idle, carried, again, discarded, scoped].map((rig) => rig.close()));
  expect(closed.map(({ rescued }) => rescued)).toEqual([false, false, true, false, false]);
  await home.cli(['run', '--worktree', folder, '--', 'sh', '-c', WORK]);
  expect((await home.yard.rescues()).filter(({ worktree }) => worktree === folder).map(({ rig }) => rig)).toEqual([
    again.id,
  ]);
  await expect(carried.act({ action: 'carry_back' })).rejects.toMatchObject({ code: 'rig_closed' });
});

test('a diff alone is not carried back, so a plain folder is still rescued', async () => {
  const folder = scratch({ file: 'old\n' });
  const rig = await home.rig({ worktree: folder });
  await run(rig, 'echo new >file');
  await rig.act({ action: 'carry_back' });
  await rig.close();
  applyDiff(folder, (await rig.act({ action: 'carry_back' })).diff);
  expect([read(folder, 'file'), await rig.rescues()]).toMatchObject(['new\n', [{ carried: false }]]);
  await rig.act({ action: 'carry_back' });
  expect(await rig.rescues()).toMatchObject([{ carried: true }]);
});

test.each(['terminal', 'computer'])(
  "a %s rig with no worktree has its folder's files and history saved",
  async (surface) => {
    const rig = await home.rig({ surface });
    await run(rig, 'git init -qb main; echo one >file; git add .; git commit -qm Made; echo two >loose');
    expect((await rig.close()).rescued).toBe(true);
    expect((await home.cli(['carry-back', rig.id])).stdout).toMatch(/\+one.*\+two/s);
    const folder = scratch();
    await home.cli(['carry-back', rig.id, folder, '--apply']);
    expect([git(folder, 'log', '--format=%s'), git(folder, 'status', '--porcelain')]).toEqual(['Made\n', '?? loose\n']);
  },
);

describe('however it ends', () => {
  test('idle, and at the end of its lifetime', async () => {
    const own = await freshHome(`${ON_JAIL}[terminal]\nlifetime = "20s"\n`).start();
    const [idle, old] = await Promise.all([working(own, { idle: '3s' }), working(own)]);
    for (const [{ folder, rig }, close_reason] of [
      [idle, expect.stringMatching(/idle|lifetime/)],
      [old, 'lifetime'],
    ]) {
      expect(await gone(rig)).toMatchObject({ close_reason, rescued: true });
      await expectCarried(own, folder, rig.id);
    }
  });

  test('with the server, which says so; and a backup has the work', async () => {
    const own = await freshHome().start();
    const { folder, rig } = await working(own);
    await own.stop('SIGINT');
    expect(own.log).toContain(`rigyard carry-back ${rig.id}`);
    const file = join(scratch(), 'backup.tar.gz');
    const restored = freshHome();
    await own.cli(['backup', file, '--no-recordings']);
    await restored.cli(['restore', file, '--force']);
    await expectCarried(restored, folder, rig.id);
  });

  test('in a crash, which loses only what came after the last save', async () => {
    const own = await freshHome(ON_JAIL + OFTEN).start();
    const [killed, backedUp] = await Promise.all([working(own), working(own)]);
    const isSaved = ({ rig }) =>
      hasDraft(own, rig.id) && /"files":2,"refs":3/.test(read(own.folder, `rescues/${rig.id}/draft.json`));
    await eventually(() => isSaved(killed) && isSaved(backedUp));
    const file = join(scratch(), 'backup.tar.gz');
    const restored = freshHome();
    await own.cli(['backup', file]);
    await own.stop('SIGKILL');
    for (const keeper of await own.keepers())
      for (const { pid } of await keeper.processes()) signalProcess(pid, 'SIGKILL');
    await own.start();
    expect(await gone(own.yard.rig(killed.rig.id))).toMatchObject({
      state: 'failed',
      rescued: true,
      rescue: { reason: 'crashed' },
    });
    await expectCarried(own, killed.folder, killed.rig.id);
    await restored.cli(['restore', file, '--force']);
    await expectCarried(restored, backedUp.folder, backedUp.rig.id);
  });

  test('with a server that is killed as it saves the work: the next one does', async () => {
    const own = await freshHome().start();
    const { folder, rig } = await working(own);
    const once = 'mkdir /tmp/held 2>/dev/null && sleep 999; exec /usr/bin/git "$@"';
    await run(rig, `echo '#!/bin/sh\n${once}' >/usr/local/bin/git; chmod +x /usr/local/bin/git; touch .git/HEAD`);
    rig.close().catch(() => {});
    await eventually(async () => (await rig.info()).state === 'closing');
    await own.stop('SIGKILL');
    await own.start();
    expect(await gone(own.yard.rig(rig.id))).toMatchObject({ state: 'closed', rescued: true });
    expect((await own.cli(['carry-back', rig.id])).stdout).toContain('+loose');
    expect(git(folder, 'show', `refs/rigs/${rig.id}/uncommitted:a.txt`)).toBe('b\n');
  });

  test('with a guest that hangs, which is said; and with a git that fails, whose files are saved all the same', async () => {
    const own = await freshHome(ON_JAIL + OFTEN).start();
    const [hung, stuck] = await Promise.all([working(own), working(own)]);
    await eventually(() => hasDraft(own, hung.rig.id));
    void hung.rig.exec('kill -STOP $PPID').catch(() => {});
    await run(
      stuck.rig,
      'printf "#!/bin/sh\\nexit 1" >/usr/local/bin/git; chmod +x /usr/local/bin/git; echo later >later; touch .git/HEAD',
    );
    const isStopped = ({ pid }) => /^State:\tT/m.test(existsSync(`/proc/${pid}`) ? read('/proc', `${pid}/status`) : '');
    const processes = async () =>
      withDescendants(
        (await Promise.all((await own.keepers()).map((each) => each.processes()))).flat(),
        listProcesses(),
      );
    await eventually(
      async () =>
        await processes()
          .then((all) => all.some(isStopped))
          .catch(() => false),
    );
    const [said, closed] = await Promise.all([own.cli(['close', hung.rig.id]), stuck.rig.close()]);
    expect(said.stdout).toMatch(/could not be saved: The guest did not answer.*saved as it was at/);
    expect(await own.events(hung.rig, 'RescueFailed')).toHaveLength(1);
    expect(closed.rescue.lacking).toBe(1);
    const { left_behind } = await stuck.rig.act({ action: 'carry_back' });
    expect([left_behind, git(stuck.folder, 'show', `refs/rigs/${stuck.rig.id}/uncommitted:later`)]).toMatchObject([
      [{ path: '.git' }],
      'later\n',
    ]);
  });
});

test('a rescue goes at its age, with its file', async () => {
  const own = await freshHome(`${ON_JAIL}[rescue]\nmax_age = "1s"\n`).start();
  const { rig } = await working(own);
  await rig.close();
  await expect
    .poll(() => collect(own.yard.audit({ type: 'RescueRemoved' })))
    .toMatchObject([{ rig: rig.id, data: { reason: 'expired' } }]);
  await expect.poll(() => existsSync(join(own.folder, 'rescues', rig.id))).toBe(false);
  await expect(rig.act({ action: 'carry_back' })).rejects.toThrow(/no longer kept/);
});

test("a file that is past the size costs no other its place, and one person's rescues push out only their own", async () => {
  const own = await freshHome(`${ON_JAIL}[rescue]\nmax_size = "1MB"\n`).start();
  const ada = await own.principal({ name: 'ada', kind: 'person' });
  const save = async (yard, more = '') => {
    const rig = await yard.open({ surface: 'terminal' });
    await run(rig, `head -c 400000 /dev/urandom >file; ${more}`);
    await rig.close();
    return rig;
  };
  const hers = await save(ada.yard, 'truncate -s 5G huge');
  expect((await hers.act({ action: 'carry_back' })).left_behind).toMatchObject([{ path: 'huge' }]);
  const his = [await save(own.yard), await save(own.yard), await save(own.yard)];
  expect((await own.yard.rescues()).map(({ rig }) => rig)).toEqual([hers.id, his[1].id, his[2].id]);
  await own.cli(['rescue', 'rm', his[1].id]);
  const files = readdirSync(join(own.folder, 'rescues'), { recursive: true }).filter((name) => name.endsWith('.tar'));
  expect(files).toHaveLength(2);
});

test("a rescue is open to its person, to admins, and to that person's agents on the same folder", async () => {
  const folder = repository();
  const agent = (name, more) => home.principal({ name, kind: 'agent', conversation: name, ...more });
  const rig = await (await agent('first', { worktree: folder, person: 'eve' })).yard.open({ surface: 'terminal' });
  await run(rig, WORK);
  await rig.close();
  const callers = {
    person: await home.principal({ name: 'eve', kind: 'person' }),
    admin: await home.principal({ name: 'root', kind: 'person', role: 'admin' }),
    sameFolder: await agent('second', { worktree: folder, person: 'eve' }),
    member: await home.principal({ name: 'bob', kind: 'person' }),
    otherFolder: await agent('third', { worktree: repository(), person: 'eve' }),
    otherPerson: await agent('fourth', { worktree: folder, person: 'bob' }),
    elsewhere: await home.principal({ name: 'eve', kind: 'person', role: 'admin', workspace: 'other' }),
  };
  const able = [];
  for (const [name, { yard }] of Object.entries(callers)) {
    const own = yard.rig(rig.id);
    const tried = await Promise.allSettled([
      own.act({ action: 'carry_back' }),
      own.rescue(`${rig.id}-1`).download().then(collect),
    ]);
    const outcomes = new Set([...tried.map(({ status }) => status === 'fulfilled'), (await own.rescues()).length > 0]);
    if (outcomes.has(true)) able.push(outcomes.size === 1 ? name : `${name} in part`);
  }
  // The admin may have the work, but has no grant of the folder to carry it to.
  expect(able).toEqual(['person', 'admin in part', 'sameFolder']);
});

// The case of a close above runs in both places.
test.each(EVERYTHING ? PLACES : ['a remote client'])(
  'an agent whose client quits loses nothing, and the next one on %s is told',
  async (where) => {
    const cwd = repository();
    const env = where === 'the server' ? {} : await remoteEnv(home);
    const first = await overStdio(home, { cwd, env });
    await first.exec(WORK);
    await first.client.close();
    const { id, rig } = await eventually(async () =>
      (await home.yard.rescues()).find((each) => (each.worktree ?? each.local_worktree) === cwd),
    );
    const { call, exec } = await overStdio(home, { cwd, env });
    const how = `carry_back with rescue "${id}"`;
    expect((await call('rig_list')).text).toContain(how);
    expect((await exec('git commit -qm Next --allow-empty')).text).toContain(how);
    expect((await call('terminal_use', { action: 'carry_back', rescue: id })).text).toContain(
      `git merge --autostash refs/rigs/${rig}/head`,
    );
    expect(git(cwd, 'show', `refs/rigs/${rig}/head:a.txt`)).toBe('b\n');

    expect((await call('rig_close')).text).toContain('It had work that was not carried back');
    const [ref] = /refs\/rigs\/\w+\/head/.exec((await call('terminal_use', { action: 'carry_back' })).text);
    expect([git(cwd, 'log', '-1', '--format=%s', ref), (await call('rig_list')).text]).toEqual([
      'Next\n',
      expect.stringMatching(/^[^\n]*has no rigs[^\n]*$/),
    ]);
  },
);

test('in a virtual machine, a rewind keeps what it replaces, and a fork that outlives its parent is named', async () => {
  const own = await freshHome(ON_QEMU).start();
  const cwd = repository();
  const { call, exec } = await overStdio(own, { cwd });
  await exec('echo zero >a.txt');
  await call('rig_fork', { action: 'checkpoint' });
  expect((await call('rig_fork', { action: 'rewind' })).text).not.toContain('saved');
  await exec('git switch -qc attempt-1; git commit -qam One');
  expect((await call('rig_fork', { action: 'rewind' })).text).toContain('The work that this replaced is saved');
  await exec('git switch -qc attempt-2; git commit -qam Two');
  await call('terminal_use', { action: 'carry_back' });
  const subjects = () => git(cwd, 'for-each-ref', '--format=%(refname:lstrip=3) %(subject)', 'refs/rigs/**/heads/*');
  expect(subjects()).toBe('heads/attempt-2 Two\nreplaced/1/heads/attempt-1 One\n');

  const [, slot] = /slot "(.*?)"/.exec((await call('rig_fork')).text);
  await exec('git commit -qm Forked --allow-empty', { slot });
  await call('rig_close', { surface: 'terminal' });
  expect(await call('terminal_use', { action: 'carry_back' })).toMatchObject({
    isError: true,
    text: expect.stringContaining(slot),
  });
  const [fork, ...others] = await own.yard.rigs();
  await own.yard.rig(fork.id).park();
  expect([others, (await own.yard.rig(fork.id).close()).rescued]).toEqual([[], true]);
  await own.yard.rig(fork.id).act({ action: 'carry_back' });
  expect(subjects()).toContain('Forked');
});
