import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratch, writeFiles } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { sharedServer } from '../support/home.js';
import { filesOf, LINES, openOn, openProject, read, withLines } from '../support/project.js';

const home = sharedServer();
const open = (folder) => openOn(home, folder);

describe('--apply', () => {
  const FILES = {
    merged: LINES,
    both: 'old\n',
    binary: '\0old',
    'host-removed': 'old\n',
    'rig-removed': 'old\n',
    'to-folder': '',
    'from-folder/x': '',
    'run.sh': 'old\n',
  };

  test.each([
    ['a dirty repository', 'the server', repository],
    ['a plain folder', 'a remote client', scratch],
  ])('merges into %s on %s, and a conflict loses neither side', async (_what, where, make) => {
    const folder = make(FILES);
    writeFiles(folder, { merged: withLines({ 1: 'before' }), '.env': 'KEY=host\n' });
    const { rig, run, cli, carry } = await openProject(home, folder, where);
    await run(`sed -i "s/line 10/rig/" merged; echo rig | tee both host-removed .env blocked-by-folder >/dev/null; printf '\\0rig' >binary
      rm -r rig-removed to-folder from-folder; mkdir to-folder blocked empty; echo in | tee to-folder/in blocked/in >from-folder
      chmod +x run.sh; ln -s merged link; if [ -d .git ]; then git commit -qm Some merged; fi`);
    rmSync(join(folder, 'host-removed'));
    const onHost = {
      both: 'host\n',
      binary: '\0host',
      'rig-removed': 'host\n',
      blocked: 'host\n',
      'blocked-by-folder/x': '',
      'run.sh': 'host\n',
    };
    writeFiles(folder, { ...onHost, merged: withLines({ 1: 'before', 20: 'after' }) });
    const head = () => make === repository && git(folder, 'log', '--format=%s', '--branches');
    const before = head();

    expect((await cli('carry-back', '--apply')).status).toBe(1);
    const expected = {
      merged: `file ${withLines({ 1: 'before', 10: 'rig', 20: 'after' })}`,
      both: `file <<<<<<< host\nhost\n=======\nrig\n>>>>>>> ${rig.id}\n`,
      binary: 'file \0host',
      [`binary.${rig.id}`]: 'file \0rig',
      '.env': 'file KEY=host\n',
      [`.env.${rig.id}`]: 'file rig\n',
      blocked: 'file host\n',
      [`blocked.${rig.id}/in`]: 'file in\n',
      [`blocked-by-folder.${rig.id}`]: 'file rig\n',
      'host-removed': 'file rig\n',
      'rig-removed': 'file host\n',
      'to-folder/in': 'file in\n',
      'from-folder': 'file in\n',
      'run.sh': 'program host\n',
      link: 'link merged',
    };
    expect([filesOf(folder), existsSync(join(folder, 'empty')), head()]).toMatchObject([expected, true, before]);
    await run('sed -i "s/^rig$/again/" merged');
    expect((await carry('--apply')).applied).toEqual(['merged']);
    expect(filesOf(folder)).toMatchObject({
      ...expected,
      merged: `file ${withLines({ 1: 'before', 10: 'again', 20: 'after' })}`,
    });
  });

  test("runs nothing of the guest's, and writes nothing outside the folder", async () => {
    const folder = repository();
    const outside = scratch({ file: 'mine\n' });
    const mark = join(outside, 'ran');
    git(folder, 'config', 'filter.any.clean', `touch ${mark}`);
    git(folder, 'config', 'filter.any.smudge', `touch ${mark}`);
    const { rig, run, apply } = await open(folder);
    symlinkSync(outside, join(folder, 'door'));
    symlinkSync(join(outside, 'file'), join(folder, 'window'));
    await run(`mkdir door .GIT; echo rig | tee door/file window .GIT/config >/dev/null; echo '* filter=any' >.gitattributes
      ln -s ${outside} absolute; ln -s ../up up; ln -s . here; ln -s here/.. chained; ln -s .git/hooks hooks
      git init -q inner; cd inner; git commit -qm x --allow-empty; git config core.fsmonitor 'touch ${mark}'
      printf '#!/bin/sh\\ntouch ${mark}' | tee .git/hooks/reference-transaction >.git/hooks/post-index-change; chmod +x .git/hooks/*`);
    const config = readFileSync(join(folder, '.git/config'));
    const { left_behind } = await apply();
    await apply();
    expect(left_behind.map(({ path }) => path).sort()).toEqual([
      '.GIT',
      '.GIT/config',
      'absolute',
      'chained',
      'hooks',
      'up',
    ]);
    execFileSync('git', ['status'], { cwd: join(folder, 'inner') });
    expect([filesOf(outside), readFileSync(join(folder, '.git/config'))]).toEqual([{ file: 'file mine\n' }, config]);
    expect(read(folder, `door.${rig.id}/file`)).toBe('rig\n');
  });

  test('keeps a copy of each file that it replaces or removes, and names them', async () => {
    const folder = scratch({ 'notes/only-copy': 'precious\n', edited: 'old\n' });
    const { run, cli } = await openProject(home, folder, 'a remote client');
    await run('rm -r notes; echo new >edited');
    const { stderr } = await cli('carry-back', '--apply');
    expect(stderr).toMatch(/of which 1 removed.*written: edited.*removed: notes\/only-copy/s);
    expect(filesOf(/replaced or removed are in (.*)/.exec(stderr)[1])).toEqual({
      'notes/only-copy': 'file precious\n',
      edited: 'file old\n',
    });
  });

  test.each(['the server', 'a remote client'])('lets the merged files be synced again, from %s', async (where) => {
    const folder = repository({ merged: LINES, both: 'old\n', later: LINES });
    const { run, carry, sync, sh } = await openProject(home, folder, where);
    await run("sed -i '1s/.*/rig/' merged later; echo rig >both");
    writeFiles(folder, { merged: withLines({ 20: 'host' }), later: withLines({ 20: 'host' }), both: 'host\n' });
    await carry('--apply');
    writeFiles(folder, { both: 'resolved\n' });
    await run("sed -i '10s/.*/since/' later");
    expect(await sync()).toMatchObject({ copied: ['both', 'merged'], conflicts: ['later'] });
    expect(await sh('cat both merged')).toBe(`resolved\n${withLines({ 1: 'rig', 20: 'host' })}`);
    expect(await carry('--apply')).toMatchObject({ applied: ['later'], conflicts: [] });
    expect(await sync()).toMatchObject({ copied: ['later'], conflicts: [] });
    expect(await sh('cat later')).toBe(withLines({ 1: 'rig', 10: 'since', 20: 'host' }));
  });

  test('again merges only what the rig has done since', async () => {
    const folder = repository({ both: LINES, reverted: 'old\n', restored: 'old\n', unwanted: 'old\n' });
    const { run, apply } = await open(folder);
    writeFiles(folder, { both: withLines({ 5: 'host' }) });
    await run('sed -i "s/line 5/rig/" both; rm restored; echo rig | tee reverted unwanted draft');
    expect((await apply()).conflicts).toEqual(['both']);
    const marked = filesOf(folder);
    expect([(await apply()).conflicts, filesOf(folder)]).toEqual([['both'], marked]);

    writeFiles(folder, { both: withLines({ 5: 'resolved' }), unwanted: 'old\n' });
    expect(await apply()).toMatchObject({ applied: [], conflicts: [], left_behind: [{ path: 'unwanted' }] });
    await run('sed -i "s/line 15/later/" both; git checkout -q reverted restored; rm draft');
    expect(await apply()).toMatchObject({ conflicts: [], removed: ['draft'] });
    expect(existsSync(join(folder, 'draft'))).toBe(false);
    expect(filesOf(folder)).toMatchObject({
      both: `file ${withLines({ 5: 'resolved', 15: 'later' })}`,
      ...Object.fromEntries(['reverted', 'restored', 'unwanted'].map((name) => [name, 'file old\n'])),
    });
  });

  test('starts afresh once the host has undone it all, and says how to take the commits', async () => {
    const folder = repository();
    const { run, apply } = await open(folder);
    await run('echo b >a.txt; git commit -qam Mine');
    await apply();
    git(folder, 'checkout', '.');
    const { applied, text } = await apply();
    git(folder, 'reset', /git reset (\S+)/.exec(text)[1]);
    expect([applied, git(folder, 'status', '--porcelain'), read(folder, 'a.txt')]).toEqual([['a.txt'], '', 'b\n']);
  });

  test('is for a person who has the folder', async () => {
    const folder = repository();
    const { rig, run } = await open(folder);
    await run('echo b >a.txt');
    const agent = await home.principal({ name: 'bot', kind: 'agent', worktree: folder });
    for (const { yard } of [agent, await home.principal({ name: 'root', kind: 'person', role: 'admin' })])
      await expect(yard.rig(rig.id).act({ action: 'apply_work' })).rejects.toMatchObject({ code: 'forbidden' });
    const { stderr } = await home.cli(['carry-back', rig.id, folder, '--apply'], {
      env: { RIGYARD_TOKEN: agent.token },
    });
    expect([stderr, read(folder, 'a.txt')]).toEqual([expect.stringContaining('only a person'), 'a\n']);
  });
});
