import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, writeFiles } from '../support/folders.js';
import { collect, sharedServer } from '../support/home.js';

const home = sharedServer();

/** At each event on what it watches, it prints what the file holds. */
const WATCHER = `
const [, watched, file] = process.argv;
fs.watch(watched, () => console.log(fs.existsSync(file) && fs.readFileSync(file, 'utf8').slice(0, 20)));
console.log('watching');`;

async function watch(rig, watched, file) {
  const { job } = await rig.act({ action: 'job_start', argv: ['node', '-e', WATCHER, watched, file] });
  let printed = '';
  const read = async () => (printed += (await rig.act({ action: 'job_read', job })).output);
  const sees = (line) => expect.poll(read).toContain(`${line}\n`);
  await sees('watching');
  return sees;
}

test.each([
  ['a file of the project', '/workspace/app'],
  ['a file of the image', '/etc/debian_version'],
])('the watchers of %s, and of its folder, see every edit', async (_name, path) => {
  const rig = await home.rig();
  const folder = join(path, '..');
  const name = path.split('/').at(-1);
  const onHost = scratch();
  await rig.exec(`test -e ${path} || touch ${path}`);
  const watchers = [await watch(rig, path, path), await watch(rig, folder, path)];
  const copy = (text, from, to) => {
    writeFiles(onHost, { [name]: text });
    return home.cli(['cp', from, `${rig.id}:${to}`]);
  };
  const edits = {
    written: (content) => rig.act({ action: 'write_file', path, content }),
    edited: (new_text) => rig.act({ action: 'edit_file', path, old_text: 'written', new_text }),
    uploaded: (text) => rig.upload(path, text),
    copied: (text) => copy(text, join(onHost, name), path),
    'in a folder': (text) => copy(text, `${onHost}/.`, folder),
    again: (content) => rig.act({ action: 'write_file', path, content }),
  };
  for (const [text, edit] of Object.entries(edits)) {
    await edit(text);
    for (const sees of watchers) await sees(text);
  }
});

test('a file that is replaced keeps its hard links, and uploads at once do not mix', async () => {
  const rig = await home.rig();
  await rig.exec('echo old >file; ln file other');
  const versions = [3, 5, 4].map((megabytes) => randomBytes(megabytes * 2 ** 20 + megabytes));
  await Promise.all(versions.map((bytes) => rig.upload('file', bytes, { mode: 0o600 })));
  const held = Buffer.concat(await collect(await rig.download('other')));
  expect(versions.filter((bytes) => bytes.equals(held))).toHaveLength(1);
  expect((await rig.exec('stat -c "%a %h" file; ls -A')).stdout).toBe('600 2\nfile\nother\n');
});

test('a running program and its library are replaced, and it runs on', async () => {
  const rig = await home.rig();
  await rig.exec('cp /bin/bash program; cp -L /lib/*/libtinfo.so.6 .');
  const command = `LD_LIBRARY_PATH=. exec ./program -c 'echo begun; sleep 600 & wait'`;
  const run = async (replace) => {
    const { job } = await rig.act({ action: 'job_start', command });
    await expect.poll(async () => (await rig.act({ action: 'job_read', job })).output).toContain('begun');
    await replace();
    const { stdout } = await rig.exec('cat program libtinfo.so.6; grep -h workspace /proc/$(pgrep -x program)/maps');
    expect(stdout).toMatch(/^newnew.*program \(deleted\).*libtinfo.so.6 \(deleted\)/s);
    await rig.act({ action: 'job_stop', job });
    await rig.exec('cp /bin/bash program; cp -L /lib/*/libtinfo.so.6 .');
  };
  await run(() => Promise.all(['program', 'libtinfo.so.6'].map((name) => rig.upload(name, 'new'))));
  await run(() => home.cli(['cp', `${scratch({ program: 'new', 'libtinfo.so.6': 'new' })}/.`, `${rig.id}:/workspace`]));
});
