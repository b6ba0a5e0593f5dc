import { readdirSync, rmSync, symlinkSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { guardDisk } from '../../src/adapters/sqlite/disk-guard.js';
import { TemplateCheck, writeSums } from '../../src/adapters/qemu/template-sums.js';
import { findPlaces } from '../../src/home/places.js';
import { flip, rot } from '../support/damage.js';
import { scratch } from '../support/folders.js';
import { collect, freshHome, ON_QEMU } from '../support/home.js';
import { EVERYTHING } from '../support/scope.js';
import { settle, standInCore } from '../support/stand-in-core.js';

const DAMAGES = { missing: (path) => rmSync(path), truncated: (path) => truncateSync(path, 50), changed: flip };

async function template() {
  const folder = scratch({ state: 's'.repeat(100), disk: 'd'.repeat(100), ram: '' });
  truncateSync(join(folder, 'ram'), 20 * 1024 ** 2);
  for (const name of ['state', 'disk', 'ram']) utimesSync(join(folder, name), 1, 1);
  await writeSums(folder);
  return folder;
}

test('a template with a file that is missing, truncated or changed is not whole', async () => {
  for (const name of ['state', 'disk', 'ram', 'sums.json'])
    for (const [how, damage] of Object.entries(DAMAGES)) {
      const folder = await template();
      const check = new TemplateCheck();
      expect(await check.isWhole(folder)).toBe(true);
      damage(join(folder, name));
      expect(await check.isWhole(folder), `${name}, ${how}`).toBe(false);
    }
});

test('a copy of a template is whole, and rot in its memory is found when that is doubted', async () => {
  const copied = await template();
  const rotten = await template();
  const check = new TemplateCheck();
  utimesSync(join(copied, 'ram'), 2, 2);
  expect(await check.isWhole(copied)).toBe(true);
  rot(join(rotten, 'ram'));
  expect([await check.isWhole(rotten, true), await check.isWhole(rotten)]).toEqual([false, false]);
});

test.runIf(EVERYTHING)('a damaged template is built again, and its rigs run on', { timeout: 1_200_000 }, async () => {
  const cache = scratch();
  const shared = findPlaces().cache;
  for (const name of readdirSync(shared))
    if (/^(image|trial)-/.test(name)) symlinkSync(join(shared, name), join(cache, name));
  const home = await freshHome(ON_QEMU, { RIGYARD_CACHE: cache }).start();
  const first = await home.rig();
  const folder = join(
    cache,
    readdirSync(cache).find((name) => name.startsWith('template-')),
  );
  const state = join(folder, 'state');
  /** Only a start that fails shows this, since the file has been read and seems unchanged. */
  const rotUnseen = async () => {
    utimesSync(state, 1, 1);
    await (await home.rig()).close();
    rot(state);
  };
  for (const damage of [async () => truncateSync(state, 1000), rotUnseen]) {
    await damage();
    const rigs = await Promise.all([home.rig(), home.rig()]);
    const stages = (await Promise.all(rigs.map((rig) => home.events(rig, 'BootStageReached')))).flat();
    expect(stages.map(({ data }) => data.stage)).toContainEqual(expect.stringMatching(/again, since it was damaged/));
    for (const rig of [first, ...rigs]) expect((await rig.exec('echo up')).stdout).toBe('up\n');
    await Promise.all(rigs.map((rig) => rig.close()));
  }
  const [fork] = await first.fork();
  expect((await fork.exec('echo up')).stdout).toBe('up\n');
});

test('replay, search and every export name a damaged blob, and give the rest', async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  const blobs = () =>
    readdirSync(join(home.folder, 'blobs'), { recursive: true, encoding: 'utf8' }).filter((name) =>
      /\w{64}/.test(name),
    );
  await rig.exec('echo first$((1+1))');
  const { stretches } = await rig.recording.index();
  for (const name of blobs()) flip(join(home.folder, 'blobs', name));
  await rig.exec('echo second$((1+1))');
  await rig.close();

  const { status, stdout } = await home.cli(['replay', rig.id, '--speed', '100x']);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/recording is damaged.*second2/s)]);
  const exported = async (format) =>
    String(Buffer.concat(await collect(await home.yard.exportReplay(format, { rig: rig.id }))));
  expect(await exported('jsonl')).toMatch(/"kind":"damaged".*second2.*RigClosed/s);
  expect(await exported('html')).toMatch(/"damaged":true.*"damaged":false.*<\/html>/s);
  expect(await rig.recording.search('second2')).not.toEqual([]);
  const moment = await home.http('GET', `/v1/rigs/${rig.id}/recording/moment?at=${stretches[0].from}`);
  expect(moment.body).toMatchObject({ damaged: true, removed: false, entries: [] });
});

test('while the store is read-only no action starts, and one that ran is recorded afterwards', async () => {
  const path = join(scratch(), 'events.db');
  const wire = (parts) => ({ ...parts, store: guardDisk(parts, path).store });
  const core = await standInCore({ wire });
  const id = await core.open();
  const leave = new AbortController();
  const running = core.act(id, 'hang', undefined, { signal: leave.signal }).catch((error) => error);
  await settle();
  core.db.pragma('query_only = ON');
  const refusal = { code: 'unavailable', message: expect.stringMatching(/disk is read-only.*Make it writable/) };
  await expect(core.act(id, 'poke')).rejects.toMatchObject(refusal);
  leave.abort();
  await core.clock.advance(20_000);
  expect(await running).toMatchObject(refusal);

  core.db.pragma('query_only = OFF');
  await core.clock.advance(1000);
  await core.act(id, 'poke');
  expect((await core.types(id)).slice(-4)).toEqual(['ActionStarted', 'ActionEnded', 'ActionStarted', 'ActionEnded']);
});
