import { chmodSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { watchSync } from '../../src/client/index.js';
import { localFolder } from '../../src/main/local.js';
import { scratch, writeFiles } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { freshHome, ON_QEMU, sharedServer } from '../support/home.js';
import { LINES, openOn, read, withLines } from '../support/project.js';
import { EVERYTHING } from '../support/scope.js';

const usual = sharedServer();

async function watching(folder, home = usual) {
  const opened = await openOn(home, folder);
  const results = [];
  const errors = [];
  const watch = watchSync(opened.rig, localFolder(folder), {
    onSync: (result) => results.push(result),
    onError: (error) => errors.push(error.code),
  });
  onTestFinished(() => watch.stop());
  await expect.poll(() => results.length).toBe(1);
  const shows = (command, text) => expect.poll(async () => (await opened.rig.exec(command)).stdout).toBe(text);
  return {
    ...opened,
    watch,
    results,
    errors,
    shows,
    save: (name, text) => (writeFiles(folder, { [name]: text }), shows(`cat '${name}'`, text)),
    wholeSyncs: async () =>
      (await home.events(opened.rig, 'ActionStarted')).filter(({ data }) => data.action === 'sync').length,
  };
}

describe('watchSync', () => {
  test("sends saved files without a whole sync, and none of them counts as the rig's work", async () => {
    const folder = repository({ long: LINES });
    const { run, shows, save, carry, sync, apply, watch, wholeSyncs } = await watching(folder);
    const inode = await run('stat -c %i a.txt');
    writeFiles(folder, {
      '.env': 'A=1',
      'debug.log': '',
      'node_modules/a/index.js': '',
      key: `-----BEGIN OPENSSH PRIVATE KEY-----\n${'A'.repeat(70)}\n-----END OPENSSH PRIVATE KEY-----\n`,
      'a.txt.tmp': 'renamed',
    });
    renameSync(join(folder, 'a.txt.tmp'), join(folder, 'a.txt'));
    rmSync(join(folder, 'gone.txt'));
    symlinkSync('a.txt', join(folder, 'link'));
    await save('new/deep/: é', 'new');
    await save('long', withLines({ 1: 'host' }));
    chmodSync(join(folder, 'long'), 0o755);
    await shows(
      'LC_ALL=C ls -AF; cat link; stat -c %i a.txt',
      `.git/\n.gitignore\na.txt\nlink@\nlong*\nnew/\nrenamed${inode}`,
    );
    expect(await wholeSyncs()).toBe(1);
    await watch.stop();
    await watch.ended;

    // A new agent has only what is on the disk.
    await run('kill -9 $PPID').catch(() => {});
    await expect.poll(async () => (await carry()).diff).toBe('');
    expect(await sync()).toMatchObject({ copied: [], removed: [], conflicts: [] });
    await run('sed -i "s/line 10$/rig/" long');
    writeFiles(folder, { long: withLines({ 1: 'host', 20: 'later' }) });
    expect((await apply()).conflicts).toEqual([]);
    expect(read(folder, 'long')).toBe(withLines({ 1: 'host', 10: 'rig', 20: 'later' }));
  });

  test('leaves a conflict alone, and follows ignore rules, moved folders and folders of ignored files', async () => {
    const folder = repository({ 'src/a': 'a', 'logs/old.log': '' });
    const { run, shows, save, results } = await watching(folder);
    await run('echo rig >a.txt');
    writeFileSync(join(folder, 'a.txt'), 'host');
    await expect.poll(() => results.at(-1).conflicts).toEqual(['a.txt']);
    expect(await run('cat a.txt')).toBe('rig\n');
    await save('logs/README', 'kept');
    renameSync(join(folder, 'src'), join(folder, 'lib'));
    await shows('cat src/a lib/a', 'a');
    await save('lib/a', 'moved');
    writeFiles(folder, { 'forced.log': 'forced' });
    git(folder, 'add', '-f', 'forced.log');
    await shows('cat forced.log', 'forced');
    writeFiles(folder, { '.gitignore': '' });
    await shows('ls logs', 'README\nold.log\n');
  });

  test("a save that comes between another sync's steps is no conflict later", async () => {
    const { rig, save, carry, wholeSyncs } = await watching(repository());
    const base = [];
    await rig.stream({ action: 'worktree_step', step: 'read_base' }, { onOutput: (_, bytes) => base.push(bytes) });
    await save('a.txt', 'one');
    await rig.stream({ action: 'worktree_step', step: 'write_base' }, { input: base });
    await save('a.txt', 'two');
    expect([await wholeSyncs(), (await carry()).diff]).toEqual([1, '']);
  });

  test.runIf(EVERYTHING)('copies the edits again after a rewind', async () => {
    const { rig, save, shows, run } = await watching(repository(), await freshHome(ON_QEMU).start());
    await rig.checkpoint('before');
    await run('touch made');
    await save('a.txt', 'saved');
    await rig.rewind('before');
    await shows('ls made; cat a.txt', 'saved');
  });

  test('waits while another has control, and ends when the rig is gone', async () => {
    const folder = scratch({ a: 'one' });
    const { rig, shows, errors, watch } = await watching(folder);
    const other = (await usual.principal({ name: 'bo', kind: 'person', role: 'admin' })).yard.rig(rig.id);
    await other.takeControl();
    writeFiles(folder, { a: 'two' });
    await expect.poll(() => errors).toEqual(['control_held']);
    await other.releaseControl();
    await shows('cat a', 'two');
    await expect(watchSync(rig, localFolder(scratch())).ended).rejects.toThrow('syncs from no other folder');
    await rig.close({ discard: true });
    await expect(watch.ended).rejects.toThrow('is gone');
  });
});
