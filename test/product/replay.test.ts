import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.js';
import { collect, eventually, freshHome, ON_JAIL, sharedServer } from '../support/home.js';

const home = sharedServer();

const exported = async (rig, format, yard = home.yard) =>
  Buffer.concat(await collect(await yard.exportReplay(format, { rig: rig.id }))).toString();
const linesIn = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('`replay` plays commands, shells and events, and nothing of a guest steers the terminal', async () => {
  const rig = await home.rig();
  await rig.exec(String.raw`printf '\e[32mgreen\e[0m \e]52;c;aGk=\a\e[6n\e[2Jend\n'; exit 3`);
  await rig.takeControl();
  await rig.act({
    action: 'pty_keys',
    text: String.raw`printf '\e]0;title\a\e[?1000h%s\n' shell$((1+1))` + '\n',
    wait_for: 'shell2',
  });
  await rig.close();
  const { stdout, status } = await home.cli(['replay', ` ${rig.id.slice(4, 12).toUpperCase()}`, '--speed', '2x']);
  expect(status).toBe(0);
  for (const text of [
    '\x1b[32mgreen\x1b[0m end\r\n',
    'It exited with 3.',
    '# owner: took control',
    'shell2',
    'stopped the rig',
  ])
    expect(stdout).toContain(text);
  for (const text of ['\x1b]', '\x1b[6n', '\x1b[?1000h']) expect(stdout).not.toContain(text);

  const [header, ...events] = linesIn(await exported(rig, 'asciicast'));
  expect(header).toMatchObject({ version: 2, width: 100, height: 30 });
  expect(events.map(([time]) => time)).toEqual(events.map(([time]) => time).sort((a, b) => a - b));
  expect(events).toContainEqual([expect.any(Number), 'm', 'owner: took control']);
  const items = linesIn((await home.cli(['replay', rig.id, '--format', 'JSONL'])).stdout);
  expect(items.filter(({ kind }) => kind === 'event')).toMatchObject(await collect(rig.history()));
  expect((await home.cli(['replay'])).stdout).toContain(rig.id);
});

test('a recording is open to its opener and admins only, and keeps no keystroke or paused moment', async () => {
  const [ada, bob, root] = await Promise.all(
    [['ada'], ['bob'], ['root', 'admin']].map(([name, role]) => home.principal({ name, role, kind: 'person' })),
  );
  const bot = await home.principal({ name: 'bot', kind: 'agent', person: 'ada' });
  const rig = await home.rig({ conversation: 'private' }, bot.yard);
  const hers = ada.yard.rig(rig.id);
  await rig.exec('cat >/dev/null', { stdin: 'from the agent' });
  await hers.exec('cat >/dev/null', { stdin: 'from her keyboard' });
  await hers.act({ action: 'pty_keys', text: 'read -s -p "word$((1+1)): "; echo\n', wait_for: 'word2' });
  using terminal = await hers.terminal();
  await terminal.write('unechoed\recho before$((1+1))\r');
  await hers.act({ action: 'pty_screen', wait_for: 'before2' });

  for (const yard of [bob.yard, bot.yard])
    await expect(yard.rig(rig.id).recording.pause()).rejects.toMatchObject({ code: 'forbidden' });
  expect((await home.cli(['recording', 'pause', rig.id])).stdout).toContain('is paused');
  await rig.exec('echo hidden$((1+1))');
  await hers.act({
    action: 'pty_keys',
    text: 'echo hidden$((1+1)); seq 100; echo after$((1+1))\n',
    wait_for: 'after2',
  });
  await hers.recording.resume();
  await hers.act({ action: 'pty_keys', text: 'seq 9000; echo last$((1+1))\n', wait_for: 'last2' });
  await rig.close();

  const text = await exported(rig, 'jsonl', ada.yard);
  for (const kept of ['from the agent', 'before2', 'after2', 'last2', 'RecordingPaused', 'RecordingResumed'])
    expect(text).toContain(kept);
  expect(text).not.toMatch(/from her keyboard|unechoed|hidden2/);
  expect(JSON.stringify(await hers.recording.at('0s'))).not.toContain('hidden2');
  expect(await root.yard.rig(rig.id).recording.search('BEFORE2')).toContainEqual(
    expect.objectContaining({ source: 'pty:main' }),
  );
  for (const { yard } of [bob, bot]) {
    const { recording } = yard.rig(rig.id);
    const reads = [
      recording.index(),
      recording.at('0s'),
      recording.search('a'),
      recording.follow().next(),
      exported(rig, 'html', yard),
      yard.exportReplay('jsonl', { conversation: 'private' }),
    ];
    expect((await Promise.allSettled(reads)).map(({ reason }) => reason?.code)).toEqual(reads.map(() => 'forbidden'));
  }
});

test('a flood of output is recorded by its start and its end', async () => {
  const rig = await home.rig();
  await rig.stream({ action: 'exec', command: 'echo start$((1+1)); yes | head -c 50M; echo end$((1+1))' });
  expect(await exported(rig, 'asciicast')).toMatch(/start2.*came too fast to be recorded.*end2/s);
  expect((await rig.recording.index()).bytes).toBeLessThan(1024 ** 2);
});

test('a recording goes on after its server was killed', async () => {
  const own = await freshHome().start();
  const { id } = await own.yard.open({ surface: 'terminal' });
  await own.yard.rig(id).exec('echo one$((1+1))');
  await own.yard.rig(id).recording.index();
  await own.stop('SIGKILL');
  const rig = (await own.start()).yard.rig(id);
  await rig.exec('echo two$((1+1))');
  await eventually(async () => (await rig.recording.index()).stretches.length > 1);
  expect(JSON.stringify(await rig.recording.at('0s'))).toMatch(/one2.*two2/);
});

test('`run --export` leaves the replay whatever the status, and refuses a bad place before it runs', async () => {
  const cwd = scratch();
  const run = (file) => home.cli(['run', '--export', file, '--', 'sh', '-c', 'echo ran$((1+1)); exit 7'], { cwd });
  expect(await run('CI.HTML')).toMatchObject({ status: 7, stdout: 'ran2\n', stderr: '' });
  expect(readFileSync(join(cwd, 'CI.HTML'), 'utf8')).toMatch(/^<!doctype html>.*RigClosed.*gzip_base64/s);
  expect(await run('out.txt')).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining('.html, .cast or .jsonl'),
  });
  expect(await run('nowhere/out.cast')).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining('cannot be written'),
  });
  expect(existsSync(join(cwd, 'out.txt'))).toBe(false);
});

test('a recording that reaches its size says so', async () => {
  const own = freshHome(`${ON_JAIL}[recording]\nrig_size = "10 b"\n`);
  const { stderr } = await own.cli(['run', '--export', 'out.cast', 'true']);
  for (const text of [stderr, readFileSync(join(own.folder, 'out.cast'), 'utf8')])
    expect(text).toContain('[recording] rig_size');
});
