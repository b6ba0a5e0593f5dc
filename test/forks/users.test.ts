import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.js';
import { standInForge } from '../support/forge.js';
import { git, repository } from '../support/git.js';
import { freshHome, ON_QEMU } from '../support/home.js';
import { overStdio } from '../support/mcp.js';
import { MAPPED, TRUSTING } from '../support/outside.js';

test('an agent installs once, forks five ways to try five fixes, and keeps one', async () => {
  const home = freshHome(ON_QEMU);
  const cwd = repository({ answer: '0\n', '.gitignore': 'installed\n' });
  const { call, exec } = await overStdio(home, { cwd });
  expect(await call('rig_fork')).toMatchObject({ isError: true, text: expect.stringContaining('no such rig') });
  await exec('echo 3 >installed; cp /bin/sleep /tmp/obey-me; setsid -f /tmp/obey-me 9999 &>/dev/null');
  expect((await call('rig_fork', { action: 'Checkpoint', name: 'installed', count: null })).text).toContain('is made');
  const forked = (await call('rig_fork', { count: '5' })).text;
  expect(forked).toMatch(/own random generator.*\n<untrusted-\w+ programs.*\nobey-me\n<\/untrusted/);
  const slots = forked.match(/fork-\w+/g);
  const tries = await Promise.all(
    slots.map((slot, index) => exec(`echo ${index} >answer; cmp -s answer installed`, { slot })),
  );
  const passed = slots.filter((_, index) => tries[index].text.includes('exited with 0'));
  expect(passed).toEqual([slots[3]]);
  for (const slot of slots.toSpliced(3, 1)) await call('rig_close', { slot });

  expect((await exec('true', { slot: slots[0] })).text).toContain('no fork is open');
  await exec('rm installed');
  await call('rig_fork', { action: 'rewind' });
  expect((await exec('cat installed answer')).text).toMatch(/3\n0/);
  expect((await call('rig_list')).text).toMatch(/checkpoints "installed".*\n.*a fork of/);
  await home.cli(['checkpoint', 'keep', 'installed']);
  await call('rig_close', { slot: 'default' });
  const { text } = await call('terminal_use', { action: 'carry_back', slot: passed[0] });
  expect(git(cwd, 'show', `${/refs\/rigs\/\w+\/uncommitted/.exec(text)[0]}:answer`)).toMatch(/^3/);

  await home.cli(['quota', 'set', 'owner', '--rigs', '2']);
  expect((await call('rig_fork', { name: 'installed', count: 2 })).text).toMatch(/^over_quota: No new rig is open/);
  expect((await call('rig_list')).text).toMatch(
    /^.*a fork of.*\nA person has kept the terminal checkpoint "installed".*\nRig \w+ ended with work/,
  );
});

test('from the command line, a checkpoint is kept, opened by a later server, and made a starting point', async () => {
  const home = freshHome(ON_QEMU);
  const project = repository({ old: 'old\n', '.gitignore': 'installed\n' });
  const cli = async (...args) => {
    const { status, stdout, stderr } = await home.cli(args);
    return status === 0 ? stdout.trim() : stderr;
  };
  await home.start();
  const rig = await cli('open', '--worktree', project);
  await home.yard.rig(rig).exec('touch installed /opt/tool; setsid -f sleep 9999 &>/dev/null');
  await cli('checkpoint', 'make', rig, 'Ready to go');
  expect(await cli('checkpoint', 'keep', 'ready to go', '--for', '30')).toContain('expected a time');
  expect(await cli('checkpoint', 'keep', ' ready to go', '--for', '2 Days')).toContain('is kept until');
  expect(await cli('fork', rig, '-n', '33')).toContain('from 1 to 32');
  await home.stop();

  const listing = ['sh', '-c', 'echo [!ag]* /opt/*'];
  await home.start();
  const { stdout, stderr } = await home.cli(['checkpoint', 'open', 'Ready to go']);
  expect(stderr).toContain('The programs are: sleep');
  const opened = stdout.trim();
  expect(await cli('exec', opened, '--', ...listing)).toBe('installed old /opt/tool');
  await cli('checkpoint', 'start-from', 'Ready to go');
  expect(await cli('checkpoint', 'ls')).toMatch(/Ready to go .* \(starting point\)/);
  writeFileSync(join(project, 'new'), '');
  expect(await cli('run', '--worktree', project, '--', ...listing)).toBe('installed new old /opt/tool');
  expect(await cli('run', '--worktree', scratch({ other: '' }), '--', ...listing)).toBe('other /opt/tool');
  expect(await cli('run', '--fresh', '--worktree', project, '--', ...listing)).toBe('new old /opt/*');
  await cli('checkpoint', 'rm', 'Ready to go');
  await cli('close', opened);
  expect([await cli('checkpoint', 'ls'), home.snapshots()]).toEqual(['There are no checkpoints.', []]);
});

test("a fork gets tokens of its own, and a person's fork of an agent's rig cannot push", async () => {
  const forge = await standInForge();
  const home = await freshHome(`${ON_QEMU}${MAPPED}${forge.settings.github}`, TRUSTING).start();
  const parent = await home.rig({ repository: forge.url(), allow: [forge.host] });
  const [fork] = await parent.fork();
  const bot = await home.principal({ name: 'bot', kind: 'agent', repositories: [forge.url()] });
  const [agents] = await bot.yard.rig(parent.id).fork();
  const [persons] = await home.yard.rig(agents.id).fork();
  await parent.close();
  const push = (rig) => rig.exec('git commit -qm more --allow-empty; git push');
  expect((await push(persons)).stderr).toContain('can fetch, but not push');
  expect((await push(fork)).exit_code).toBe(0);
  expect(forge.tokens.slice(1).map(({ write, revoked }) => [write, revoked])).toEqual([
    [false, true],
    [true, false],
  ]);
});
