import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { eventually, freshHome, ON_QEMU } from '../support/home.js';
import { overStdio } from '../support/mcp.js';
import { freePort, httpServer, MAPPED } from '../support/outside.js';
import { ANY_DOMAIN_PORTS, visit } from '../support/visit.js';

const COUNTER = (port) =>
  `let hits = 0; require('http').createServer((_, reply) => reply.end(String(++hits))).listen(${port})`;

test('a server that stops in the evening has the dev server and the shell running in the morning, and a power cut loses no file', async () => {
  const home = await freshHome(ON_QEMU + ANY_DOMAIN_PORTS).start();
  const project = repository({ notes: 'first\n' });
  const id = (await home.cli(['open', '--lasting', '--worktree', project])).stdout.trim();
  const rig = () => home.yard.rig(id);
  const [added, automatic] = [await freePort(), await freePort()];
  await rig().act({ action: 'job_start', argv: ['node', '-e', `{${COUNTER(added)}}{${COUNTER(automatic)}}`] });
  await rig().act({ action: 'pty_keys', text: 'word=evening; echo "set $?"\n', wait_for: 'set 0' });
  const { stdout: hostname } = await rig().exec('echo second >>notes; hostname');
  await eventually(async () => (await rig().ports()).filter(({ listening }) => listening).length === 2);
  await rig().forward(added, { name: 'shop.localhost' });
  const hits = async (port) => (await visit(`http://localhost:${port}`)).text;
  expect([await hits(added), await hits(automatic)]).toEqual(['1', '1']);

  expect(await home.stop()).toBe(0);
  expect(await home.leftovers()).toEqual([]);
  await home.start();
  expect(await home.yard.rigs()).toMatchObject([{ id, state: 'hibernated', forwards: [{ host_port: added }] }]);
  await expect(hits(automatic)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  const told = await Promise.all([home.cli(['port', 'ls', id]), home.cli(['park', id])]);
  expect(told.map(({ stdout }) => stdout).join('')).toMatch(/a connection wakes the rig.*is hibernated, and stays so/s);
  const [{ name_urls }] = await rig().ports();
  expect((await visit(name_urls.find((url) => url.startsWith('http:')))).text).toBe('2');
  expect([await hits(added), await hits(automatic)]).toEqual(['3', '2']);
  await rig().act({ action: 'pty_keys', text: 'echo "good $word"\n', wait_for: 'good evening' });
  expect(await rig().exec('echo third >>notes; hostname')).toMatchObject({ stdout: hostname });

  const { action_id } = await rig().exec('echo fourth >>notes');
  await eventually(async () => (await rig().steps()).some((step) => step.action_id === action_id));
  await home.stop('SIGKILL');
  for (const keeper of await home.keepers())
    for (const { pid } of await keeper.processes()) process.kill(pid, 'SIGKILL');
  await home.start();
  const after = await home.cli(['exec', id, '--', 'sh', '-c', 'cat notes; hostname; pgrep -fc hit[s]']);
  expect(after.stdout).toBe(`first\nsecond\nthird\nfourth\n${hostname}0\n`);
  expect(after.stderr).toContain('its processes are gone');

  await home.cli(['hibernate', id]);
  expect(await rig().close()).toMatchObject({ state: 'closed', rescued: true });
  await home.cli(['carry-back', id, '--apply']);
  expect(git(project, 'diff')).toContain('+fourth');
  expect([await home.leftovers(), home.snapshots().filter((name) => name.startsWith('snap_'))]).toEqual([[], []]);
});

test("an agent's lasting rig is found by its next launch, and a person bisects and undoes what it broke", async () => {
  const home = await freshHome(ON_QEMU + MAPPED).start();
  const site = await httpServer();
  const cwd = repository({ answer: '42\n' });
  writeFileSync(join(cwd, 'check'), 'grep -qx 42 answer || { cat answer; exit 3; }');
  const launch = () => overStdio(home, { cwd, args: ['--lasting', '--allow', `a.test:${site.port}`] });
  const first = await launch();
  await first.exec('cp /bin/sleep /tmp/daemon; setsid -f /tmp/daemon 9999 &>/dev/null');
  const [{ id }] = await home.yard.rigs();
  const rig = home.yard.rig(id);
  const rested = (count) => eventually(async () => (await rig.info()).steps === count);
  await rested(1);
  await first.exec('echo 41 >answer');
  await rested(2);
  await first.client.close();

  const { exec, call } = await launch();
  await exec(`curl -s a.test:${site.port}; pkill daemon; rm -rf /usr/bin`);
  await rested(3);
  const undone = (await call('rig_fork', { action: 'undo' })).text;
  expect(undone).toMatch(new RegExp(`back at "step-2".*rewind to "step-4".*reached a.test:${site.port}`, 's'));
  expect((await exec('pgrep -c daemon; cat answer')).text).toContain('1\n41');

  await rig.hibernate();
  const found = await home.cli(['bisect', id, '--', 'sh', 'check']);
  expect(found.stdout).toMatch(
    /first fails at step-2 .*exec echo 41 >answer\nThere it exits with 3.\n  41\nIt passes at step-1/,
  );
  expect(await home.yard.rigs()).toMatchObject([{ id, state: 'hibernated' }]);
  await home.cli(['undo', id]);
  expect((await home.cli(['undo', id])).stdout).toContain('"step-1" followed: exec cp');
  expect((await home.cli(['steps', id])).stdout).toMatch(/step-1 \*.*exec cp.*step-4 .*saved before a rewind/s);
  expect((await rig.exec('sh check && pgrep -c daemon')).stdout).toBe('1\n');
});
