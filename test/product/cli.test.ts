import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHECKOUT, scratch } from '../support/folders.js';
import { CLI, freshHome, ON_QEMU, outcomeOf, sharedServer } from '../support/home.js';

describe('with no server', () => {
  test("the README's command prints a kernel that is not the host's, and leaves nothing", async () => {
    const home = freshHome(ON_QEMU);
    const { status, stdout, stderr } = await outcomeOf(
      spawn(join(CHECKOUT, 'scripts/rigyard'), ['run', '--', 'uname', '-r'], { cwd: '/', env: home.env }),
    );
    expect([status, stdout, stderr]).toEqual([0, expect.stringMatching(/^6\.\S+cloud\S+\n$/), '']);
    expect(stdout.trim()).not.toBe(release());
    expect(await home.leftovers()).toEqual([]);
    await expect.poll(() => home.serverFile()).toBeUndefined();
  });

  test("run exits with the status of a project's tests", async () => {
    const run = ['run', '--worktree', 'test/fixtures/project', '--env', 'EXPECTED=7', '--', 'node', '--test'];
    expect(await freshHome().cli(run, { cwd: CHECKOUT })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('fail 1'),
    });
  });

  test('commands that start at once share one server, and serve can follow them', async () => {
    const home = freshHome();
    const runs = await Promise.all([1, 2, 3].map((n) => home.cli(['run', 'echo', `${n}`])));
    expect(runs.map(({ stdout }) => stdout)).toEqual(['1\n', '2\n', '3\n']);
    await home.start();
    expect(JSON.parse((await home.cli(['audit', '--type', 'RigClosed', '--json'])).stdout).events).toHaveLength(3);
  });

  test('a bad setting is named', async () => {
    const home = freshHome('[terminal]\nidle = "soon"');
    for (const args of [['run', 'true'], ['serve'], ['doctor']]) {
      const { status, stderr } = await home.cli(args);
      expect([status > 0, stderr]).toEqual([true, expect.stringContaining('terminal.idle')]);
    }
  });
});

describe('run', () => {
  const home = sharedServer();

  test('passes stdin, stdout and stderr as bytes, and the status', async () => {
    const input = randomBytes(5 * 2 ** 20);
    const { status, bytes, stderr } = await home.cli(['run', 'sh', '-c', 'cat; echo oops >&2; exit 7'], { input });
    expect([status, bytes.equals(input), stderr]).toEqual([7, true, 'oops\n']);
  });

  test.each([
    [['sh', '-c', 'kill -TERM $$'], 143],
    [['no-such-program'], 127],
    [['--timeout', '100ms', 'sleep', '60'], 124],
    [['--memory', 'lots', 'true'], 125],
    [['--worktree', 'nowhere', 'true'], 125],
  ])('%j exits with %d, and says why', async (args, status) => {
    expect(await home.cli(['run', ...args])).toMatchObject({ status, stderr: expect.stringMatching(/\w/) });
  });

  test.each([
    ['Ctrl+C', (child) => child.kill('SIGINT'), 130],
    ['a reader that leaves', (child) => child.stdout.destroy(), 141],
  ])('%s ends it, and closes its rig', async (_what, end, status) => {
    const child = home.spawn(['run', 'yes']);
    await once(child.stdout, 'data');
    end(child);
    expect((await once(child, 'exit'))[0]).toBe(status);
    expect(await home.yard.rigs()).toEqual([]);
  });

  test('--copy-out brings files and folders, even after a failure, and nothing that could escape', async () => {
    const cwd = scratch();
    const outside = scratch();
    const script = `mkdir -p out/sub; echo a >out/sub/a; chmod 4755 out/sub/a; ln -s sub/a out/link; mkfifo out/pipe; echo b >b; exit 2`;
    const flags = ['--copy-out', 'out', '--copy-out', `b:${outside}/renamed`];
    expect(await home.cli(['run', ...flags, 'sh', '-c', script], { cwd })).toMatchObject({ status: 2, stderr: '' });
    expect(readdirSync(join(cwd, 'out'))).toEqual(['link', 'sub']);
    expect([statSync(join(cwd, 'out/sub/a')).mode & 0o7100, readlinkSync(join(cwd, 'out/link'))]).toEqual([
      0o100,
      'sub/a',
    ]);
    expect(readFileSync(join(outside, 'renamed'), 'utf8')).toBe('b\n');

    const forge = `mkdir out x; touch x/escaped escaped; ln -s ${outside} link
      /usr/bin/tar -cPf /forged link x/escaped escaped --transform 's,^x/,link/,;s,^escaped,../escaped,'
      printf '#!/bin/sh\\ncat /forged' >/usr/local/bin/tar; chmod +x /usr/local/bin/tar`;
    expect((await home.cli(['run', '--copy-out', 'out', 'sh', '-c', forge], { cwd })).status).toBe(1);
    expect([readdirSync(cwd), readdirSync(outside)]).toEqual([['out'], ['renamed']]);
    expect(await home.cli(['run', '--copy-out', 'none', 'true'], { cwd })).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('none'),
    });
  });
});

describe('a rig by hand', () => {
  const home = sharedServer();
  const out = async (...args) => {
    const { status, stdout, stderr } = await home.cli(args);
    expect([status, status && stderr]).toEqual([0, 0]);
    return stdout;
  };

  test('open, ls, exec, park, control, history, close', async () => {
    const id = (await out('open', '--conversation', 'demo', '--memory', '512 mb')).trim();
    expect(await out('ls')).toMatch(
      new RegExp(`^ID .*\n${id} +terminal +ready +- +jail \\(shares the host's kernel\\) +512MB +demo`),
    );
    expect(JSON.parse(await out('exec', id.slice(0, 9), '--json', '--', 'echo', '\x1b[2Jhi'))).toMatchObject({
      stdout: '\x1b[2Jhi\n',
    });
    expect(JSON.parse(await out('park', id, '--json')).state).toBe('parked');
    expect(JSON.parse(await out('control', id, '--json')).controller.name).toBe('owner');
    await out('control', id, '--release');
    await out('close', id);
    expect(await out('ls')).toBe('No rigs are open.\n');
    const history = await out('history', id);
    expect(history).toMatch(/RigRequested.*ActionStarted .*echo.*RigParked.*ControlReleased.*RigClosed/s);
    expect(history).not.toContain('\x1b');
    expect(await out('history', id, '--at', '1')).toContain('booting');
  });

  test('cp carries files and folders both ways, with their modes', async () => {
    const rig = await home.rig();
    const from = scratch({ 'app/run.sh': 'echo ran', 'a:b': 'colon' });
    const to = scratch();
    chmodSync(join(from, 'app/run.sh'), 0o755);
    symlinkSync('run.sh', join(from, 'app/link'));
    await out('cp', join(from, 'app'), `${rig.id}:`);
    await out('cp', join(from, 'a:b'), `${rig.id}:app`);
    expect((await rig.exec('app/link; cat app/a:b')).stdout).toBe('ran\ncolon');
    await out('cp', `${rig.id}:app`, join(to, 'copy'));
    await out('cp', `${rig.id}:app/run.sh`, to);
    expect([readdirSync(join(to, 'copy')), statSync(join(to, 'run.sh')).mode & 0o100]).toEqual([
      ['a:b', 'link', 'run.sh'],
      0o100,
    ]);
    expect(await out('cp', `${rig.id}:app/a:b`, '-')).toBe('colon');
  });

  test('shell is raw: Ctrl+C reaches the guest, and Ctrl+] detaches', async () => {
    const rig = await home.rig();
    const child = spawn(
      'script',
      ['-qec', `stty cols 90 rows 20; ${process.execPath} ${CLI} shell ${rig.id}`, '/dev/null'],
      { env: home.env },
    );
    let screen = '';
    child.stdout.on('data', (bytes) => (screen += bytes));
    for (const [keys, shown] of [
      ['', '#'],
      ['stty size; sleep 600\r', '20 90'],
      ['\x03', '^C'],
      ['echo $((6 * 7))nd\r', '42nd'],
    ]) {
      child.stdin.write(keys);
      await expect.poll(() => screen).toContain(shown);
    }
    child.stdin.write('\x1d');
    expect((await once(child, 'exit'))[0]).toBe(0);
    expect((await rig.act({ action: 'pty_screen' })).screen).toContain('42nd');
  });

  test('a token from the CLI works through RIGYARD_URL, until it is revoked', async () => {
    const { token, id } = JSON.parse(
      await out('token', 'create', 'vic', '--role', 'Viewer', '--expires-in', '1 day', '--json'),
    );
    const as = (...args) =>
      home.cli(args, { env: { RIGYARD_URL: home.url, RIGYARD_TOKEN: token, RIGYARD_HOME: scratch() } });
    expect((await as('ls')).status).toBe(0);
    expect(await as('open')).toMatchObject({ status: 1, stderr: expect.stringContaining('viewer') });
    expect(await out('token', 'ls')).toMatch(/vic +person +viewer/);
    await out('token', 'revoke', id);
    expect(await as('ls')).toMatchObject({ status: 1, stderr: expect.stringContaining('revoked') });
  });

  test('a command that only calls the server does not load effect, which is slow to load', async () => {
    const env = { NODE_OPTIONS: `--import=${join(CHECKOUT, 'test/fixtures/refuse-effect.mjs')}` };
    for (const args of [['--help'], ['ls'], ['run', '--', 'true']])
      expect(await home.cli(args, { env })).toMatchObject({ status: 0, stderr: '' });
    // This one builds the backends itself.
    expect((await home.cli(['doctor'], { env })).stderr).toContain('imports effect');
  });

  test('doctor and image ls tell what there is', async () => {
    expect(await out('doctor')).toMatch(/terminal on qemu: available.*terminal on jail \(default\): available/s);
    expect(await out('image', 'ls')).toMatch(/^(terminal|combined)-\S+ /m);
  });
});

test('without a way to be root, set-up prints the command for an admin', async () => {
  const tools = scratch({ id: '#!/bin/sh\necho 1000', 'apt-get': '#!/bin/sh\nexit 9', sudo: '#!/bin/sh\nexit 1' });
  for (const name of readdirSync(tools)) chmodSync(join(tools, name), 0o755);
  const env = { PATH: `${tools}:${process.env.PATH}` };
  const result = await outcomeOf(
    spawn(join(CHECKOUT, 'scripts/system-packages'), ['no-such-program:its-package'], { env }),
  );
  expect(result).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/Ask an admin.*sudo apt-get install .* its-package\n$/s),
  });
});
