import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportImages, importImages } from '../../src/adapters/images/archive.js';
import { BuildCache } from '../../src/adapters/images/build-cache.js';
import { CHECKOUT, scratch } from '../support/folders.js';
import { freshHome } from '../support/home.js';

const quiet = () => {};

test('two caches on one folder build an entry once, and both hear of the wait', async () => {
  const root = scratch();
  let builds = 0;
  const stages = [];
  const build = async (draft) => {
    builds++;
    await expect.poll(() => stages).toContain('waiting for another build');
    writeFileSync(join(draft, 'file'), 'whole');
  };
  const folders = await Promise.all(
    [1, 2].map(() => new BuildCache(root).ensure('entry', (stage) => stages.push(stage), build)),
  );
  expect([builds, ...folders.map((folder) => readFileSync(join(folder, 'file'), 'utf8'))]).toEqual([
    1,
    'whole',
    'whole',
  ]);
});

test('a build that is killed leaves no entry, and the next clears its draft', async () => {
  const root = scratch();
  const script = `
    import { writeFileSync } from 'node:fs';
    import { BuildCache } from '${CHECKOUT}/dist/adapters/images/build-cache.js';
    await new BuildCache('${root}').ensure('entry', () => {}, async (draft) => {
      writeFileSync(draft + '/half', '');
      process.kill(process.pid, 'SIGKILL');
    });`;
  expect(await once(spawn(process.execPath, ['--input-type=module', '-e', script]), 'exit')).toEqual([null, 'SIGKILL']);
  const cache = new BuildCache(root);
  expect(await cache.names()).toEqual([]);
  expect(
    readdirSync(await cache.ensure('entry', quiet, async (draft) => writeFileSync(join(draft, 'whole'), ''))),
  ).toEqual(['whole']);
  expect(readdirSync(join(root, '.work'))).toEqual(['entry.lock']);
});

async function exported(manifest, more = (_folder) => {}) {
  const root = scratch({
    'image-a/disk': 'blocks',
    'image-a/image.json': JSON.stringify({ name: 'a', packages: [], built_at: '', ...manifest }),
  });
  more(join(root, 'image-a'));
  const file = join(scratch(), 'images.tar.gz');
  await exportImages(new BuildCache(root), [{ folder: join(root, 'image-a') }], file);
  return file;
}

test('an exported image can be imported', async () => {
  const cache = new BuildCache(scratch());
  expect(await importImages(cache, await exported({ arch: process.arch }))).toEqual(['a']);
  expect(readFileSync(join(cache.root, 'image-a/disk'), 'utf8')).toBe('blocks');
});

test('an import for another processor, with a link, or of something else is refused whole', async () => {
  const cache = new BuildCache(scratch());
  await expect(importImages(cache, await exported({ arch: 'vax' }))).rejects.toThrow(/it is for vax/);
  const linked = await exported({ arch: process.arch }, (folder) => symlinkSync('disk', join(folder, 'kernel')));
  await expect(importImages(cache, linked)).rejects.toThrow(/not a regular file/);
  await expect(importImages(cache, join(CHECKOUT, 'LICENSE'))).rejects.toThrow(/cannot be imported/);
  expect(await cache.names()).toEqual([]);
});

test('a package that does not exist fails the rig, with its name', async () => {
  const home = freshHome('[terminal]\npackages = ["rigyard-no-such-package"]');
  const stub =
    '#!/bin/sh\nfor word; do case $word in --unshare-helper) exit;; --include=*rigyard-no-*) echo "E: Unable to locate package rigyard-no-such-package" >&2;; esac; done; exit 1';
  const folder = scratch();
  writeFileSync(join(folder, 'mmdebstrap'), stub, { mode: 0o755 });
  const { status, stderr } = await home.cli(['run', 'true'], { env: { PATH: `${folder}:${process.env.PATH}` } });
  expect(status).toBe(125);
  expect(stderr).toMatch(/building the \w+ image.*could not be built.*rigyard-no-such-package/s);
});
