import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { mergeLayers } from '../../src/adapters/custom-images/layers.js';
import { writeRootDisk } from '../../src/adapters/custom-images/root-disk.js';
import { programPath } from '../../src/adapters/host/find-program.js';
import { HostBuilder } from '../../src/adapters/images/host-builder.js';
import { scratch } from '../support/folders.js';
import { layer, link } from '../support/image-registry.js';

async function diskOf(...tars) {
  const folder = scratch();
  const files = (await Promise.all(tars)).map((tar, index) => {
    writeFileSync(join(folder, `${index}`), tar);
    return join(folder, `${index}`);
  });
  await writeRootDisk(new HostBuilder(), files, [], folder, () => {});
  const options = { encoding: 'utf8', stdio: 'pipe', env: { PATH: programPath() } } as const;
  const ask = (request) => execFileSync('debugfs', ['-R', request, join(folder, 'disk')], options);
  const list = (path) => [...ask(`ls -p ${path}`).matchAll(/^\/(\d+)\/(\d+)\/(\d+)\/(\d+)\/([^./][^/]*)\//gm)];
  return {
    read: (path) => ask(`cat ${path}`),
    names: (path) => list(path).map((each) => each[5]),
    entry: (path, name) =>
      list(path)
        .find((each) => each[5] === name)
        .slice(1, 5),
  };
}

test('later layers replace, remove and hide what is below, whatever their compression', async () => {
  const lower = layer({ 'a/keep': '1', 'a/gone': '2', 'b/old': '3', 'b/deep/old': '4', 'c/x': '5', d: '6' });
  const upper = layer({
    'a/.wh.gone': '',
    'b/deep/new': '7',
    'b/.wh..wh..opq': '',
    c: 'now a file',
    'd/e': 'now a folder',
  });
  const zstd = execFileSync('zstd', { input: await layer({ 'a/keep': 'new', 'a/.wh.keep': '' }) });
  const disk = await diskOf(lower, gzipSync(await upper), zstd, Buffer.alloc(1024), Buffer.alloc(0));
  expect([disk.names('a'), disk.names('b'), disk.names('b/deep')]).toEqual([['keep'], ['deep'], ['new']]);
  expect(['a/keep', 'c', 'd/e'].map(disk.read)).toEqual(['new', 'now a file', 'now a folder']);
});

test('a host without zstd reads such a layer too, in however many frames, and refuses one that is cut short', async () => {
  const tar = await layer({ zeros: Buffer.alloc(3_000_000), noise: randomBytes(300_000), 'etc/os-release': 'ID=last' });
  const frames = [tar.subarray(0, 700), tar.subarray(700)].map((input) => execFileSync('zstd', { input }));
  const skippable = Buffer.from('502a4d1803000000010203', 'hex');
  const packed = Buffer.concat([...frames, skippable]);
  const folder = scratch({ whole: packed, short: packed.subarray(0, 200_000) });
  vi.stubEnv('PATH', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await mergeLayers([join(folder, 'whole')])).textOf('/etc/os-release')).toBe('ID=last');
  await expect(mergeLayers([join(folder, 'short')])).rejects.toThrow(/layer 1 is damaged/);
});

test('owners, modes, hard links and long names are kept', async () => {
  const long = `${'日本'.repeat(30)}/${'x'.repeat(200)}`;
  const disk = await diskOf(
    layer({
      'bin/su': { content: 'su', mode: 0o4750, uid: 1000, gid: 50 },
      'bin/one': { type: 'link', linkname: 'bin/su' },
      'bin/two': { type: 'link', linkname: './bin/su' },
      shut: { type: 'directory', mode: 0 },
      'shut/in': { content: 'in', mode: 0 },
      [long]: 'long',
    }),
    layer({ 'bin/.wh.su': '' }),
  );
  expect(disk.entry('bin', 'one')).toEqual([disk.entry('bin', 'two')[0], '104750', '1000', '50']);
  expect(['bin/two', 'shut/in', long].map(disk.read)).toEqual(['su', 'in', 'long']);
});

test('no path, link, whiteout or device reaches the host', async () => {
  const host = scratch({ precious: 'mine' });
  const up = `${'../'.repeat(20)}${host}`;
  const disk = await diskOf(
    layer([
      [`${up}/dots`, 'dots'],
      [`${host}/absolute`, 'absolute'],
      ['out', link(host)],
      ['out/through', 'through'],
      ['far', link(up)],
      ['same', link(`${host}/precious`)],
      ['same', 'over'],
      ['loop', link('loop')],
      ['loop/in', 'in'],
      ['.rigyard', link(host)],
      ['in/stolen', { type: 'link', linkname: `${host}/precious` }],
      ['in/disk', { type: 'block-device', devmajor: 254, devminor: 0 }],
      ['in/pipe', { type: 'fifo' }],
    ]),
    layer({
      'far/later': 'later',
      'out/.wh.precious': '',
      [`${up}/.wh.precious`]: '',
      out: { type: 'directory', mode: 0o777 },
    }),
  );
  expect([readdirSync(host), readFileSync(join(host, 'precious'), 'utf8')]).toEqual([['precious'], 'mine']);
  expect(statSync(host).mode & 0o777).toBe(0o700);
  expect(disk.names(host).sort()).toEqual(['absolute', 'dots', 'later', 'through']);
  expect([disk.names('in'), disk.names('.rigyard').sort(), disk.read('same')]).toEqual([[], ['agent', 'rt'], 'over']);
});

test('a layer that is cut short is refused', async () => {
  const tar = await layer({ a: 'x'.repeat(100_000) });
  await expect(diskOf(tar.subarray(0, 5000))).rejects.toThrow(/layer 1 is damaged/);
  await expect(diskOf(tar, gzipSync(tar).subarray(0, 100))).rejects.toThrow(/layer 2 is damaged/);
});
