import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { collect, sharedServer } from '../support/home.js';

const home = sharedServer();
const fetchFile = async (rig, path) => Buffer.concat(await collect(await rig.download(path)));

test('an odd name keeps its letters and its bytes', async () => {
  const rig = await home.rig();
  const name = 'résumé 日本 🙂 #1%+&.txt';
  const bytes = randomBytes(1000);
  await rig.upload(`new folder/${name}`, bytes, { mode: 0o750 });
  expect((await rig.act({ action: 'list_files', path: 'new folder' })).entries).toMatchObject([
    { name, size: 1000, mode: 0o750 },
  ]);
  expect(await fetchFile(rig, `/workspace/new folder/${name}`)).toEqual(bytes);

  await rig.act({ action: 'pty_keys', text: `f() { echo "words: $#"; cp "$1" /workspace/; echo "status $?"; }; f ` });
  await rig.stream({ action: 'pty_drop', name }, { input: [bytes] });
  expect((await rig.act({ action: 'pty_keys', keys: ['Enter'], wait_for: 'status 0' })).screen).toContain('words: 1');
  expect(await fetchFile(rig, name)).toEqual(bytes);
});

test('sizes around every boundary are whole in each direction', async () => {
  const rig = await home.rig();
  for (const size of [
    0,
    1,
    100 * 2 ** 20,
    ...[16, 18, 19, 20].flatMap((power) => [-1, 0, 1].map((step) => 2 ** power + step)),
  ]) {
    const bytes = randomBytes(size);
    await rig.upload('file', bytes);
    expect([size, (await fetchFile(rig, 'file')).equals(bytes)]).toEqual([size, true]);
  }
});

test('an upload is raw bytes, whatever type it claims', async () => {
  const rig = await home.rig();
  await home.http('PUT', `/v1/rigs/${rig.id}/files?path=a`, {
    body: '{ "a" : 1 ',
    headers: { 'content-type': 'application/json' },
  });
  expect(String(await fetchFile(rig, 'a'))).toBe('{ "a" : 1 ');
});

test('an upload that breaks off leaves the old file, and nothing else', async () => {
  const rig = await home.rig();
  await rig.upload('file', 'old');
  const names = async () => (await rig.exec('ls -A')).stdout;
  async function* broken() {
    yield Buffer.from('new');
    await expect.poll(names).toContain('upload');
    throw new Error('The source broke.');
  }
  await expect(rig.upload('file', broken())).rejects.toThrow('The source broke.');
  await expect.poll(names).toBe('file\n');
  expect(String(await fetchFile(rig, 'file'))).toBe('old');
});

test('what is not a file is refused by name', async () => {
  const rig = await home.rig();
  await expect(rig.download('nothing')).rejects.toMatchObject({ code: 'not_found' });
  await expect(rig.download('/tmp')).rejects.toThrow(/^path: this is a folder/);
  await expect(rig.download('/dev/zero')).rejects.toThrow(/^path: this is not a regular file/);
  await expect(rig.upload('/tmp', randomBytes(20 * 2 ** 20))).rejects.toThrow(/^path: this is a folder/);
});

test('a long file is read in parts that join up', async () => {
  const rig = await home.rig();
  await rig.exec('seq 20000 >numbers');
  const first = await rig.act({ action: 'read_file', path: 'numbers' });
  const next = Number(/start_line (\d+)/.exec(first.text)[1]);
  expect(first.text).toContain(`\n${next - 1}\n</untrusted`);
  expect((await rig.act({ action: 'read_file', path: 'numbers', start_line: next, max_lines: 2 })).content).toBe(
    `${next}\n${next + 1}\n`,
  );
  await rig.exec("(head -c 40000 /dev/zero | tr '\\0' x; echo; cat numbers) >wide");
  expect((await rig.act({ action: 'read_file', path: 'wide' })).text).toMatch(/^Lines 1 to 1 .* start_line 2\./);
});

test('an edit is exact, keeps the rest and the mode, and is refused if it is ambiguous', async () => {
  const rig = await home.rig();
  await rig.upload('a', Buffer.from('one\r\ntwo\r\ntwo\r\n\xff', 'latin1'), { mode: 0o755 });
  const edit = (fields) => rig.act({ action: 'edit_file', path: 'a', ...fields });
  await expect(edit({ old_text: 'two', new_text: '' })).rejects.toThrow(/old_text.*replace_all/);
  await expect(edit({ old_text: 'six', new_text: '' })).rejects.toThrow(/old_text/);
  await Promise.all([
    edit({ old_text: 'one', new_text: '$&1' }),
    edit({ old_text: 'two', new_text: '2', replace_all: true }),
  ]);
  expect((await fetchFile(rig, 'a')).toString('latin1')).toBe('$&1\r\n2\r\n2\r\n\xff');
  expect((await rig.exec('stat -c %a a')).stdout).toBe('755\n');
});
