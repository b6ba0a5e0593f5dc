import { expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { collect, sharedServer } from '../support/home.js';
import { overStdio } from '../support/mcp.js';
import { SURFACES } from '../support/scope.js';

const home = sharedServer();
const FORBIDDEN = { code: 'forbidden' };

test('a viewer reads no file, and takes no output from another reader of a job', async () => {
  const rig = await home.rig({ worktree: repository() });
  const watched = (await home.principal({ name: 'vic', kind: 'person', role: 'viewer' })).yard.rig(rig.id);
  for (const request of [{ action: 'read_file', path: '/proc/1/environ' }, { action: 'list_files' }])
    await expect(watched.act(request)).rejects.toMatchObject(FORBIDDEN);
  await expect(watched.download('a.txt').then(collect)).rejects.toMatchObject(FORBIDDEN);
  await expect(watched.stream({ action: 'diff' }, {})).rejects.toMatchObject(FORBIDDEN);

  const { job } = await rig.act({ action: 'job_start', command: 'echo once' });
  const read = async (reader) => (await reader.act({ action: 'job_read', job, wait_ms: 60_000 })).output;
  expect([await read(watched), await read(rig), await read(rig)]).toEqual(['once\n', 'once\n', '']);

  const { screenshot, extract } = SURFACES.find(({ name }) => name === 'browser').actions;
  const pictures = [{}, { full_page: true }, { selector: 'pre' }].map((input) => screenshot.watches(input));
  expect([...pictures, extract.watches({})]).toEqual([true, false, false, false]);
});

test("sync and carry_back wait for the opener's leave, and write nothing until then", async () => {
  const worktree = repository();
  const rig = await home.rig({ worktree, conversation: 'shared' });
  const its = (await home.principal({ name: 'guest', kind: 'agent', conversation: 'shared' })).yard.rig(rig.id);
  await its.exec('git commit -qm more --allow-empty');
  for (const action of ['sync', 'carry_back']) await expect(its.act({ action })).rejects.toMatchObject(FORBIDDEN);
  const { asks } = await rig.info();
  expect([asks.length, git(worktree, 'for-each-ref', 'refs/rigs')]).toEqual([1, '']);
  await rig.answer(asks[0].id, 'yes');
  const started = (await home.events(rig, 'ActionStarted')).map(({ data }) => data.action);
  expect([started, (await home.events(rig, 'ActionRefused')).length]).toEqual([['exec'], 2]);
  await its.act({ action: 'carry_back' });
  expect(git(worktree, 'for-each-ref', 'refs/rigs')).toContain(rig.id);
});

test('`mcp --private` opens private rigs, whose rescues stay in their conversation', async () => {
  const cwd = repository();
  const { exec, call } = await overStdio(home, { cwd, args: ['--private', '--conversation', 'quiet'] });
  await exec('echo b >a.txt');
  const { id, private: isPrivate } = (await home.yard.rigs()).find(({ conversation }) => conversation === 'quiet');
  const bob = await home.principal({ name: 'bob', kind: 'person' });
  await expect(bob.yard.rig(id).info()).rejects.toMatchObject({ code: 'not_found' });
  await call('rig_close');
  const next = await home.principal({ name: 'next', kind: 'agent', worktree: cwd });
  const counts = [home, next].map(async ({ yard }) => (await yard.rig(id).rescues()).length);
  expect([isPrivate, ...(await Promise.all(counts))]).toEqual([true, 1, 0]);
});
