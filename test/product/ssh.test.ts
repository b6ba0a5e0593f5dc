import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { scratch } from '../support/folders.js';
import { CLI, outcomeOf, sharedServer } from '../support/home.js';
import { freePort } from '../support/outside.js';

const home = sharedServer();
let config;
let rig;

beforeAll(async () => {
  config = join(home.folder, 'ssh_config');
  writeFileSync(config, (await home.cli(['ssh-config'])).stdout);
  rig = await home.yard.open({ surface: 'terminal', user: 'user', env: { GREETING: 'a b' } });
});

/** With none of Rigyard's variables, as an editor starts it. */
function start(program, args, cwd = home.folder) {
  const child = spawn(program, ['-F', config, ...args], { cwd, env: { PATH: process.env.PATH } });
  onTestFinished(() => void child.kill());
  return child;
}

function run(program, args, { input = '', cwd = home.folder } = {}) {
  const child = start(program, args, cwd);
  child.stdin.end(input);
  return outcomeOf(child);
}

const recording = async () => (await home.http('GET', `/v1/export?format=jsonl&rig=${rig.id}`)).text;

test('a command over SSH has the environment of exec, its own streams and its status, and is recorded', async () => {
  const show = 'id -un; pwd; env | grep -vE "^(_|SHLVL)=" | sort';
  // Both streams have to wait for the client, in turns.
  const flood = 'for n in 1 2; do head -c 3000000 /dev/zero; head -c 3000000 /dev/zero >&2; done';
  const [shell, own, flooded, missing] = await Promise.all([
    run('ssh', ['-T', `${rig.id.slice(4, 12)}.rigyard`], { input: `${show}; echo $((6 * 7))th >&2; exit 3` }),
    home.cli(['ssh', `root@${rig.id}`, '--', 'id', '-un;', 'cat;', 'exit 4'], { input: 'in' }),
    run('ssh', [rig.id, flood]),
    run('ssh', ['ffff.rigyard', 'true']),
  ]);
  expect(shell).toMatchObject({ status: 3, stdout: (await rig.exec(show)).stdout, stderr: '42th\n' });
  expect(shell.stdout).toContain('GREETING=a b');
  expect(own).toMatchObject({ status: 4, stdout: 'root\nin' });
  expect([flooded.status, flooded.stdout.length, flooded.stderr.length]).toEqual([0, 6e6, 6e6]);
  expect(missing).toMatchObject({ status: 255, stderr: expect.stringContaining('There is no live rig') });
  await expect.poll(recording).toContain('42th');
});

test('scp and rsync copy both ways, and the recording names the files but holds none of an scp', async () => {
  const large = randomBytes(5_000_000);
  const cwd = scratch({ large, 'notes/one': 'for the rig alone' });
  const rsync = (shell, ...args) => outcomeOf(spawn('rsync', ['-a', '-e', shell, ...args], { cwd, env: home.env }));
  expect(await run('scp', ['-r', 'large', 'notes', `${rig.id}:`], { cwd })).toMatchObject({ status: 0, stderr: '' });
  await expect.poll(recording).toContain('notes/one');
  expect(await recording()).not.toContain('for the rig alone');
  const copies = await Promise.all([
    run('scp', [`${rig.id}:large`, 'by-scp'], { cwd }),
    rsync(`ssh -F ${config}`, `${rig.id}:large`, 'by-rsync'),
    rsync(`${process.execPath} ${CLI} ssh`, 'notes/', `root@${rig.id}:/srv/notes/`),
  ]);
  for (const copy of copies) expect(copy).toMatchObject({ status: 0, stderr: '' });
  for (const name of ['by-scp', 'by-rsync']) expect(readFileSync(join(cwd, name)).equals(large)).toBe(true);
  expect((await rig.exec('stat -c %U large; cat /srv/notes/one')).stdout).toBe('user\nfor the rig alone');
});

test("SSH's terminal obeys the control lock and ends with its client, and it forwards only into the rig", async () => {
  await rig.act({
    action: 'job_start',
    command: "socat TCP-LISTEN:7000,bind=127.0.0.1,fork SYSTEM:'echo HTTP/1.0 200; echo; echo inside; sleep 1'",
  });
  const port = await freePort();
  const child = start('ssh', ['-tt', '-L', `127.0.0.1:${port}:localhost:7000`, rig.id]);
  let shown = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (bytes) => (shown += bytes));
  child.stdin.write('echo "<$(tty) $GREETING>"\r');
  await expect.poll(() => shown).toMatch(/<\/dev\/pts\/\d+ a b>/);
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}/`)).text()).toBe('inside\n');
  await expect.poll(recording).toMatch(/<\/dev\/pts\/\d+ a b>/);

  const other = (await home.principal({ name: 'bo', kind: 'person', role: 'admin' })).yard.rig(rig.id);
  await other.takeControl();
  child.stdin.write('touch typed\r');
  await expect.poll(() => shown).toContain('bo has control');
  await other.releaseControl();
  child.kill();
  await expect.poll(async () => (await rig.act({ action: 'pty_list' })).terminals).toEqual([]);
  expect((await rig.exec('test -e typed')).exit_code).toBe(1);

  const back = await run('ssh', ['-o', 'ExitOnForwardFailure=yes', '-R', `7001:127.0.0.1:${port}`, rig.id, 'true']);
  expect(back).toMatchObject({ status: 255, stderr: expect.stringContaining('remote port forwarding failed') });
});
