import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tryLock } from '../../src/adapters/host/file-lock.js';
import { BuildCache } from '../../src/adapters/images/build-cache.js';
import { prune } from '../../src/maintenance/prune.js';
import { scratch, writeFiles } from '../support/folders.js';
import { freshHome, ON_JAIL } from '../support/home.js';
import { usualSettings } from '../support/scope.js';

const IMAGE = JSON.stringify({ name: 'terminal', arch: process.arch, packages: [], built_at: '2020-01-01T00:00:00Z' });
const blob = (digit) => `blobs/${digit.repeat(2)}/${digit.repeat(64)}`;

test('prune frees what has expired or can be built again, and leaves what is in use', async () => {
  const cache = scratch({
    'image-terminal-old/image.json': IMAGE,
    'image-terminal-booted/image.json': IMAGE,
    'template-terminal-aa/ram': 'earlier',
    'template-terminal-bb/ram': 'latest',
    'agent-stale/disk': 'x',
    'agent-fresh/disk': 'x',
    'custom-pulled/disk': 'x',
    '.work/killed.draft-1/disk': 'x',
    '.work/running.draft-1/disk': 'x',
  });
  const home = freshHome(ON_JAIL, { RIGYARD_CACHE: cache });
  writeFiles(home.folder, { [blob('a')]: 'old', [blob('b')]: 'new', 'events.db': 'never opened' });
  for (const name of ['template-terminal-aa', 'agent-stale', 'custom-pulled']) utimesSync(join(cache, name), 1, 1);
  utimesSync(join(home.folder, blob('a')), 1, 1);
  await new BuildCache(cache).lease('image-terminal-booted', home.folder);
  using _building = tryLock(join(cache, '.work/running.lock'));

  const foresee = async () =>
    (await prune({ home: home.folder, cache }, usualSettings(), { dryRun: true, stage() {} })).map(({ what }) => what);
  const inCache = ['agent-stale', 'template-terminal-aa', 'image-terminal-old', join(cache, '.work/killed.draft-1')];
  {
    using _server = tryLock(join(home.folder, 'server.lock'));
    expect(await foresee()).toEqual(inCache);
  }
  expect(await foresee()).toEqual(['recordings (1 file)', ...inCache]);

  expect((await home.cli(['prune'])).stdout).toMatch(/recordings \(1 file\) +3B +older than 30d.*KB was freed/s);
  expect(await new BuildCache(cache).names()).toEqual([
    'agent-fresh',
    'custom-pulled',
    'image-terminal-booted',
    'template-terminal-bb',
  ]);
  expect(readdirSync(join(cache, '.work')).filter((name) => name.includes('draft'))).toEqual(['running.draft-1']);
  expect(['aa', 'bb'].map((name) => readdirSync(join(home.folder, 'blobs', name)).length)).toEqual([0, 1]);
});
