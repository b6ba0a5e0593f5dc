import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { makeBackup } from '../../src/maintenance/backup/make-backup.js';
import { restoreBackup } from '../../src/maintenance/backup/restore-backup.js';
import { CHECKOUT, scratch, writeFiles } from '../support/folders.js';
import { freshHome } from '../support/home.js';

const FIXTURE = join(CHECKOUT, 'test/fixtures/homes/1/home.tar.gz');
const unwatched = { watcher: { stage() {}, reach() {}, bytes() {} }, signal: new AbortController().signal };

const placesOf = (home) => ({ home, cache: scratch() });
const restore = (home, file, force = false) => restoreBackup(placesOf(home), { file, force, ...unwatched });
const backUp = (home, parts = {}) =>
  makeBackup(placesOf(home), { to: scratch(), recordings: true, disks: false, ...parts, ...unwatched });
const read = (...path) => fs.readFileSync(join(...path), 'utf8');

async function usedHome(files = {}) {
  const home = scratch();
  await restore(home, FIXTURE);
  writeFiles(home, files);
  return home;
}

/** The fixture, packed again after a change to its files. */
function repacked(change: (folder: string) => void, ...flags: string[]) {
  const folder = scratch();
  const file = join(scratch(), 'changed.tar.gz');
  execFileSync('tar', ['-xzf', FIXTURE, '-C', folder]);
  change(folder);
  const rest = fs.readdirSync(folder).filter((name) => name !== 'rigyard-backup.json');
  execFileSync('tar', ['-czf', file, ...flags, '-C', folder, 'rigyard-backup.json', ...rest]);
  return file;
}

function changeStore(folder, sql) {
  new Sqlite(join(folder, 'events.db'))
    .exec(`DROP TRIGGER events_never_change; DROP TRIGGER events_never_go; ${sql}`)
    .close();
}

test('a backup of a server at work has all that was acknowledged, and its live rig fails where it is restored', async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  await home.yard.setRules(['before.test']);
  const file = join(scratch(), 'my backup.tar.gz');
  let made;
  const backup = home.cli(['backup', file]).then((outcome) => (made = outcome));
  while (!made) await rig.exec(['true']);
  await backup;
  expect(made).toMatchObject({ status: 0, stderr: expect.stringContaining('holds the secret key') });
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);
  await expect(restore(home.folder, file, true)).rejects.toThrow(/The server at .* is using/);

  const copy = freshHome();
  expect(await copy.cli(['restore', file, '--force'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Its log is whole'),
    stderr: expect.stringContaining(rig.id),
  });
  await copy.start();
  expect([copy.token, await copy.yard.rules(), await copy.yard.rigs()]).toEqual([home.token, ['before.test'], []]);
  expect(await copy.yard.rig(rig.id).info()).toMatchObject({
    state: 'failed',
    failure: { reason: expect.stringContaining('restored from a backup') },
  });
  expect(read(copy.folder, 'host.id')).toBe(read(home.folder, 'host.id'));
  expect((await rig.exec('echo still here')).stdout).toBe('still here\n');
});

test('files come back with their modes, ages, links and holes, and large ones only when asked for', async () => {
  const layer = randomBytes(200_000);
  const home = await usedHome({
    'plugins.toml': '# mine',
    'plugin-data/notes/for-good/my nötes': 'kept',
    'disks/custom-1/disk': 'imported',
    'snapshots/snap_1/layer-0': layer,
    'snapshots/snap_1/ram': 'start',
    'snapshots/snap_1/parts/image/disk': 'start',
    'machines/jail/junk': '',
    'server.log': '',
  });
  fs.linkSync(join(home, 'snapshots/snap_1/layer-0'), join(home, 'snapshots/snap_1/layer-1'));
  fs.truncateSync(join(home, 'snapshots/snap_1/ram'), 16 * 2 ** 20);
  const image = 'snapshots/snap_1/parts/image/disk';
  fs.truncateSync(join(home, image), 2 ** 36);
  fs.appendFileSync(join(home, image), layer.subarray(0, 70_001));
  fs.symlinkSync('/elsewhere', join(home, 'plugin-data/notes/link'));
  fs.symlinkSync(join(scratch({ key: 'linked' }), 'key'), join(home, 'forge.pem'));
  fs.utimesSync(join(home, 'plugins.toml'), 86_400, 86_400);

  const small = await backUp(home, { recordings: false });
  expect(small.lacks.join()).toMatch(/Recordings .*Imported disks .*--disks.*Checkpoints/);
  const whole = await backUp(home, { disks: true });
  expect(whole.lacks).toEqual([]);

  const copy = scratch();
  await restore(copy, whole.file);
  const stat = (path) => fs.statSync(join(copy, path));
  expect([read(copy, 'plugin-data/notes/for-good/my nötes'), read(copy, 'forge.pem')]).toEqual(['kept', 'linked']);
  expect(fs.readlinkSync(join(copy, 'plugin-data/notes/link'))).toBe('/elsewhere');
  expect([stat('secret.key').mode & 0o777, stat('events.db').mode & 0o777]).toEqual([0o600, 0o600]);
  expect([stat('plugins.toml').mtimeMs, stat('snapshots/snap_1/layer-1').nlink]).toEqual([86_400_000, 2]);
  expect(fs.readFileSync(join(copy, 'snapshots/snap_1/layer-1')).equals(layer)).toBe(true);
  expect(stat('snapshots/snap_1/ram')).toMatchObject({ size: 16 * 2 ** 20, blocks: expect.toSatisfy((n) => n < 1000) });
  const byTar = scratch();
  execFileSync('tar', ['-xzf', whole.file, '-C', byTar, image]);
  for (const folder of [copy, byTar]) {
    const ends = ['head -c 6', 'tail -c 70002'].map((part) =>
      execFileSync('sh', ['-c', `${part} ${image}`], { cwd: folder }),
    );
    expect(Buffer.concat(ends).equals(Buffer.concat([Buffer.from('start\0\0'), layer.subarray(0, 70_001)]))).toBe(true);
    expect(fs.statSync(join(folder, image)).size).toBe(2 ** 36 + 70_001);
  }
  expect(['machines', 'server.log'].filter((name) => fs.existsSync(join(copy, name)))).toEqual([]);

  writeFiles(copy, { 'plugins.toml': '# newer' });
  await expect(restore(copy, small.file)).rejects.toThrow(/not empty.*--force/);
  const { replaced } = await restore(copy, small.file, true);
  expect([read(copy, 'plugins.toml'), read(replaced, 'plugins.toml')]).toEqual(['# mine', '# newer']);
  expect(read(copy, 'disks/custom-1/disk')).toBe('imported');
});

const bytes = () => fs.readFileSync(FIXTURE);
const fileOf = (content) => join(scratch({ file: content }), 'file');

test.each([
  ['cut short', () => fileOf(bytes().subarray(0, bytes().length / 2)), /damaged: it is cut short/],
  ['without its last byte', () => fileOf(bytes().subarray(0, -1)), /damaged/],
  [
    'with a changed byte',
    () => fileOf(bytes().map((byte, at, all) => (at === all.length >> 1 ? ~byte : byte))),
    /damaged/,
  ],
  ['that is empty', () => fileOf(''), /did not make it/],
  ['of another kind', () => fileOf('hello'), /did not make it/],
  [
    'of a later format',
    () => repacked((folder) => writeFiles(folder, { 'rigyard-backup.json': '{"format": 99, "version": "9.0.0"}' })),
    /Rigyard 9.0.0 made it.*Upgrade/,
  ],
  ['with a later store', () => repacked((folder) => changeStore(folder, 'PRAGMA user_version = 99')), /Upgrade/],
  [
    'with a changed event',
    () => repacked((folder) => changeStore(folder, "UPDATE events SET body = body || ' ' WHERE position = 3")),
    /log is damaged.*was changed/,
  ],
  [
    'with a path that leads out',
    () => repacked(() => {}, '-P', '--transform=s,^host.id,../escaped,'),
    /holds the path/,
  ],
])('a file %s is refused, and the home stays as it was', async (_what, make, message) => {
  const home = scratch({ 'settings.toml': 'mine' });
  await expect(restore(home, make(), true)).rejects.toThrow(message);
  expect([fs.readdirSync(home), read(home, 'settings.toml')]).toEqual([['server.lock', 'settings.toml'], 'mine']);
});

test('a backup says what is kept elsewhere', async () => {
  const settings = '[store]\nurl = "postgres://db.invalid/yard"\n[blobs]\nbucket = "takes"\n';
  const { file, lacks } = await backUp(scratch({ 'settings.toml': settings }));
  expect(lacks.join()).toMatch(/PostgreSQL.*pg_dump.*bucket takes.*RIGYARD_SECRET_KEY/);
  expect(await restore(scratch(), file)).toMatchObject({ events: null, lacks });
});

test('a backup that cannot be made says why, and leaves the last one', async () => {
  const home = await usedHome();
  const folder = scratch({ last: 'good' });
  await expect(backUp(scratch())).rejects.toThrow(/nothing to back up/);
  await expect(backUp(home, { to: home })).rejects.toThrow(/is in the home/);
  await expect(backUp(home, { to: join(folder, 'none/file') })).rejects.toThrow(/no folder/);
  changeStore(home, 'DELETE FROM events WHERE position = 3');
  await expect(backUp(home, { to: join(folder, 'last') })).rejects.toThrow(/log is damaged/);
  expect([fs.readdirSync(folder), read(folder, 'last')]).toEqual([['last'], 'good']);
});
