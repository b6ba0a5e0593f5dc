import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cutForMasking, cutShort } from '../../src/actors/actions/refusals.js';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { exec } from '../../src/surfaces/shared/shell/exec.js';
import { makeFolder } from '../support/folders.js';
import { ADA, GB, MINUTE, settle, standInCore, VIEWER, withActions } from '../support/stand-in-core.js';

const refusalsIn = async (core, id) => (await core.events(id)).filter(({ type }) => type === 'ActionRefused');

test('a hundred refused commands of 400 KB take a few KB of the log, and all are counted', async () => {
  const core = await standInCore({ wire: withActions({ exec }) });
  const id = await core.open();
  for (let count = 0; count < 100; count++) {
    const request = { action: 'exec', argv: ['echo', `${count} and`, ...Array(4).fill('x'.repeat(100_000))] };
    await expect(core.rigs.act(VIEWER, id, request, {})).rejects.toMatchObject({ code: 'forbidden' });
  }
  await core.rigs.close(ADA, id);
  const refusals = await refusalsIn(core, id);
  expect(refusals.map(({ data }) => data.count ?? data.input.argv[1])).toEqual(['0 and', '1 and', '2 and', 97]);
  expect(JSON.stringify(refusals).length).toBeLessThan(4000);
});

test('a repeat is summed under its author and input, and is stored within seconds', async () => {
  const core = await standInCore({ wire: withActions({ exec }) });
  const id = await core.open();
  for (let count = 0; count < 3; count++)
    await core.rigs.act(VIEWER, id, { action: 'exec', command: 'ls' }, {}).catch(() => {});
  await core.clock.advance(5000);
  const first = { by: { name: 'vic' }, data: { input: { command: 'ls' } } };
  expect(await refusalsIn(core, id)).toMatchObject([first, { ...first, data: { ...first.data, count: 2 } }]);
});

test('the cut before masking leaves no part of a word, and the cut after it keeps the start of a long one', () => {
  const command = `${'a '.repeat(4220)}https://user:${'secret'.repeat(20)}@a.test`;
  expect(cutForMasking({ command })).toEqual({ command: `${'a '.repeat(4220)}…`, cut_from_bytes: command.length + 14 });
  expect(cutShort(cutForMasking({ argv: ['x'.repeat(100_000)] })).argv).toEqual([`${'x'.repeat(275)}…`]);
  expect(JSON.stringify(cutShort({ argv: Array(100_000).fill('') })).length).toBeLessThan(400);
});

/** Rigs that fill the budget, and have stood idle. The first is the next to be evicted. */
async function fullOfIdleRigs(count, budgetRigs = count) {
  const core = await standInCore({ budgetBytes: budgetRigs * GB });
  const ids = [];
  for (let index = 0; index < count; index++) {
    ids.push(await core.open({ conversation: `c${index}` }));
    await core.clock.advance(MINUTE);
  }
  const { destroy } = core.backend;
  let finishClose;
  const slow = new Promise((resolve) => (finishClose = resolve));
  core.backend.destroy = async (machine) => {
    if (machine === 'm1') await slow;
    return destroy(machine);
  };
  const untilClosing = () => expect.poll(async () => (await core.info(ids[0])).state).toBe('closing');
  return { core, ids, finishClose, untilClosing };
}

test('a slow eviction holds up no other open, and its room goes to the open that made it', async () => {
  const { core, ids, finishClose, untilClosing } = await fullOfIdleRigs(3);
  const evicting = [core.open({ conversation: 'new' }), core.open({ conversation: 'new' })];
  await untilClosing();
  expect(await core.open({ conversation: 'c2' })).toBe(ids[2]);
  const other = await core.open({ conversation: 'other' });
  for (const id of [other, ids[2]]) await core.act(id, 'look');
  await expect(core.open({ conversation: 'late' })).rejects.toMatchObject({ code: 'memory_short' });
  finishClose();
  expect(new Set(await Promise.all(evicting)).size).toBe(1);
  expect((await core.info(ids[2])).state).toBe('ready');
});

test('an open that waits for the close of the last rig in its slot holds up no other', async () => {
  const { core, ids, finishClose, untilClosing } = await fullOfIdleRigs(1, 2);
  const closing = core.rigs.close(ADA, ids[0]);
  await untilClosing();
  const reopening = core.open({ conversation: 'c0' });
  await settle();
  await core.open({ conversation: 'other' });
  finishClose();
  await closing;
  const [requested] = await core.events(await reopening);
  expect(requested.data.replaces).toEqual({ id: ids[0], close_reason: 'requested' });
});

test('joining a live rig does not wait for an open that has the lock', async () => {
  let claimed = Promise.resolve();
  const wire = (core) => {
    const claim = (...given) => claimed.then(() => core.claims.claim(...given));
    return { ...core, claims: { ...core.claims, claim } };
  };
  const core = await standInCore({ wire });
  const id = await core.open({ conversation: 'a' });
  claimed = new Promise(() => {});
  void core.open({ conversation: 'b' });
  await settle();
  expect(await core.open({ conversation: 'a' })).toBe(id);
});

test('a long history is read between other work, and a reopening reads only its ends', async () => {
  const core = await standInCore();
  const id = await core.open({ conversation: 'a' });
  for (let count = 0; count < 150; count++) await core.act(id, 'look');
  await core.rigs.close(ADA, id);
  await settle();
  const readStream = core.store.readStream.bind(core.store);
  const steps = [];
  const ranges = [];
  core.store.readStream = (stream, ...range) => {
    if (stream.endsWith(id)) ranges.push(range);
    if (stream.endsWith(id)) steps.push('page');
    setImmediate(() => steps.push('other'));
    return readStream(stream, ...range);
  };
  expect((await core.info(id)).state).toBe('closed');
  expect(steps.join(' ')).toMatch(/^(page other ){3,}page( other)?$/);
  await settle();
  ranges.length = 0;
  await core.open({ conversation: 'a' });
  expect(ranges).toEqual([[0, 1]]);
});

test.each([3, 300])('a tree of %i files is removed, and not what a link in it leads to', async (files) => {
  const folder = makeFolder();
  const tree = join(folder, 'tree');
  mkdirSync(join(tree, 'below'), { recursive: true });
  for (let index = 0; index < files; index++) writeFileSync(join(tree, 'below', String(index)), '');
  writeFileSync(join(folder, 'kept'), '');
  symlinkSync(folder, join(tree, 'link'));
  await removeTree(tree);
  await removeTree(tree);
  expect([existsSync(tree), existsSync(join(folder, 'kept'))]).toEqual([false, true]);
  await removeTree(folder);
});
