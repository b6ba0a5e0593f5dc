import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Rigyard } from '../../src/client/index.js';
import { CHECKOUT, scratch } from '../support/folders.js';
import { repository } from '../support/git.js';
import { collect, eventually, freshHome, outcomeOf, sharedServer } from '../support/home.js';
import { httpServer } from '../support/outside.js';
import { filesOf, remoteEnv } from '../support/project.js';

const home = sharedServer();
const refusal = (message, code = 'invalid') => ({ code, message: expect.stringMatching(message) });

test('exec passes its output on as text, and still collects it', async () => {
  const rig = await home.rig();
  const heard = { out: '', err: '' };
  const script = `cat; printf '\\303'; until [ -e go ]; do sleep 0.01; done; printf '\\251'; echo bad >&2; exit 3`;
  const reply = await rig.exec(script, {
    stdin: 'caf',
    onStdout: (text) => ((heard.out += text), rig.files.write('go', '')),
    onStderr: (text) => (heard.err += text),
  });
  expect(reply).toMatchObject({ exit_code: 3, stdout: 'café', stderr: 'bad\n', truncated: false });
  expect(heard).toEqual({ out: 'café', err: 'bad\n' });

  let size = 0;
  const long = await rig.exec('yes | head -c 9M', { onStdout: (text) => (size += text.length) });
  expect([size, long.truncated, long.stdout.length <= 8 * 1024 ** 2]).toEqual([9 * 1024 ** 2, true, true]);
});

test('files are read, written, listed, moved and removed, and folders are copied both ways', async () => {
  const { files } = await home.rig();
  const name = "-odd $(name) 'x'";
  await files.write(`deep/${name}`, '\uFEFFé\r\n');
  await files.write('bytes', Uint8Array.of(0, 255));
  expect([await files.readText(`deep/${name}`), await files.readBytes('bytes')]).toEqual([
    '\uFEFFé\r\n',
    Uint8Array.of(0, 255),
  ]);
  await files.makeFolder('~/a/b');
  await files.move('deep', name);
  expect((await files.list('.', { depth: 2 })).entries.map((entry) => entry.name).sort()).toEqual([
    name,
    `${name}/${name}`,
    'bytes',
  ]);
  await files.remove(name);
  const paths = ['/root/a/b', 'bytes', 'bytes/below', name];
  expect(await Promise.all(paths.map((path) => files.exists(path)))).toEqual([true, true, false, false]);
  await expect(files.readText(name)).rejects.toMatchObject({ code: 'not_found' });
  await expect(files.move(name, 'x')).rejects.toMatchObject(refusal(/could not be moved/, 'action_failed'));

  const [from, to] = [scratch({ 'a.txt': 'a', 'sub/b.txt': 'b' }), join(scratch(), 'back')];
  await files.copyIn(from, 'copy');
  expect(await files.copyOut('copy', to)).toEqual([]);
  expect(filesOf(to)).toEqual(filesOf(from));
});

test('a job is written to, read to its end, waited for and stopped', async () => {
  const { jobs } = await home.rig();
  const job = await jobs.start(['sh', '-c', 'read -r word; yes "$word" | head -n 30000; exit 4']);
  await job.write('é1\n', { close: true });
  expect((await collect(job.output())).join('')).toBe('é1\n'.repeat(30_000));
  expect(await jobs.get(job.number).wait()).toEqual({ exit_code: 4, signal: null });
  const sleeper = await jobs.start('exec sleep 1000');
  const ending = sleeper.wait();
  await sleeper.stop();
  expect([(await ending).signal, (await jobs.list()).length]).toEqual(['SIGTERM', 2]);
});

test("a browser's actions are methods", async () => {
  const { port } = await httpServer((_request, reply) => reply.setHeader('content-type', 'text/html').end('<input>'));
  const { browser } = await home.rig({ surface: 'browser', host_ports: [port] });
  await browser.navigate({ url: `http://localhost:${port}/` });
  await browser.fill({ selector: 'input', text: 'typed' });
  expect((await browser.extract()).text).toContain('typed');
  await expect(browser.navigate('http://a.test')).rejects.toMatchObject(refusal(/takes an object/));
});

test('an unknown option is an error, and nothing is done', async () => {
  const rig = await home.rig();
  const calls = [
    () => home.yard.open({ surface: 'terminal', stray: 1 }),
    () => home.yard.open({ surface: 'terminal' }, { stray: 1 }),
    () => home.yard.rigs({ stray: 1 }),
    () => home.yard.setRules(['a.test'], { stray: 'lab' }),
    () => home.yard.auditPage({ stray: 1 }),
    () => rig.exec('true', { stray: 1 }),
    () => rig.exec('true', { stray: 1, onStdout() {} }),
    () => rig.act({ action: 'job_list' }, { stray: 1 }),
    () => rig.files.write('a', '', { stray: 1 }),
    () => rig.jobs.start('true', { stray: 1 }),
    () => rig.terminal({ stray: 1 }),
    () => rig.fork({ stray: 1 }),
    () => rig.close({ stray: true }),
    async () => new Rigyard({ url: home.url, stray: home.token }),
  ];
  for (const call of calls) await expect(call(), String(call)).rejects.toMatchObject(refusal(/stray/));
  expect([await home.yard.rules(), await home.yard.rigs()]).toMatchObject([[], [{ id: rig.id, state: 'ready' }]]);
});

test('labels find a rig, and a lifetime ends it', async () => {
  const nightly = await home.rig({ labels: { job: 'a=b & c', team: 'web' } });
  const { stdout } = await home.cli(['open', '--label', ' team=ops', '--lifetime', '1 hour']);
  const idsWith = async (labels) => (await home.yard.rigs({ labels })).map(({ id }) => id);
  expect(await idsWith({ job: 'a=b & c', team: 'web' })).toEqual([nightly.id]);
  expect(await idsWith({ team: true })).toHaveLength(2);
  expect(await idsWith({ constructor: true })).toEqual([]);
  const [{ id, opened_at, expires_at }] = JSON.parse(
    (await home.cli(['ls', '--json', '--label', 'team=ops'])).stdout,
  ).rigs;
  expect([id, Date.parse(expires_at) - Date.parse(opened_at)]).toEqual([stdout.trim(), 3_600_000]);
  await home.yard.rig(id).close();

  const { id: brief } = await home.yard.start({ surface: 'terminal', lifetime: '1s' });
  await eventually(async () => (await home.yard.rig(brief).info()).close_reason);
  await expect(home.rig({ lifetime: '30d' })).rejects.toMatchObject(refusal(/^lifetime: .*at most/));
  await expect(home.rig({ cpus: 1 })).rejects.toMatchObject(refusal(/no processors of its own/));
  const tooMany = { backend: 'qemu', cpus: availableParallelism() + 1 };
  await expect(home.rig(tooMany)).rejects.toMatchObject(refusal(/^cpus: /));
});

test('an open waits for room, unless it could never fit', async () => {
  const small = await freshHome('[rigs]\nbackend = "jail"\nmemory_budget = "1GB"\n').start();
  const beside = { conversation: 'full', slot: 'second' };
  const first = await small.rig({ conversation: 'full' });
  const waiting = small.rig({ ...beside, wait_for_room: '1h' });
  await expect(small.rig({ ...beside, wait_for_room: '1s' })).rejects.toMatchObject({ code: 'memory_short' });
  await expect(small.rig({ memory: '2GB', wait_for_room: '1h' })).rejects.toMatchObject({ code: 'memory_short' });
  await first.close();
  expect((await (await waiting).exec('echo in')).stdout).toBe('in\n');
});

test.each(['starts a server', "uploads a folder to another's server"])('connect %s, and lets Node end', async (how) => {
  const env = how === 'starts a server' ? freshHome().env : { ...home.env, ...(await remoteEnv(home)) };
  const cwd = repository({ 'own.txt': 'mine' });
  const example = readFileSync(join(CHECKOUT, 'examples/run-command.mjs'), 'utf8');
  const program = join(scratch(), 'program.mjs');
  writeFileSync(
    program,
    example.replace('rigyard/local', join(CHECKOUT, 'dist/main/local.js')).replace('cc --version', 'cat own.txt'),
  );
  const outcome = await outcomeOf(spawn(process.execPath, [program], { cwd, env }));
  expect(outcome).toMatchObject({ status: 0, stderr: '', stdout: 'mine\nIt exited with 7.\n' });
});

test('a relative worktree is not looked for on another computer', async () => {
  const yard = new Rigyard({ url: 'https://rigs.invalid', token: 'none' });
  await expect(yard.open({ surface: 'terminal', worktree: '.' })).rejects.toMatchObject(refusal(/relative path/));
});
