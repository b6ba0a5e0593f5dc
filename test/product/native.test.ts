import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { describe, expect, test } from 'vitest';
import { listProcesses } from '../../src/adapters/host/process-table.js';
import { scratch } from '../support/folders.js';
import { repository } from '../support/git.js';
import { eventually, freshHome, sharedServer } from '../support/home.js';
import { onTerminal } from '../support/terminal.js';

const request = { surface: 'terminal', backend: 'native' };

test('the native backend is off until the owner enables it', async () => {
  const home = await freshHome().start();
  await expect(home.yard.start(request)).rejects.toThrow('[rigs] allowed_backends');
});

describe('once enabled, a native rig', () => {
  const home = sharedServer('[rigs]\nmemory_budget = "100GB"\nallowed_backends = ["qemu", "native"]\n', {
    RIGYARD_SECRET_KEY: 'ab'.repeat(32),
    AWS_SECRET_ACCESS_KEY: 'bucket',
    PGPASSWORD: 'store',
  });
  async function start(yard = home.yard, more = {}) {
    const rig = yard.rig((await yard.start({ ...request, ...more })).id);
    return { rig, ask: await eventually(async () => (await rig.info()).asks[0]) };
  }

  test('starts nothing until the owner confirms, each time', async () => {
    const admin = await home.principal({ name: 'root', kind: 'person', role: 'admin' });
    const { rig, ask } = await start(admin.yard);
    await expect(rig.answer(ask.id, 'yes')).rejects.toThrow('Only owner');
    expect(await home.leftovers()).toEqual([]);
    await home.yard.rig(rig.id).answer(ask.id, 'no');
    await expect(rig.ready()).rejects.toThrow('declined');
  });

  test('runs on the host, says so, is closed to others, and ends what it started', async () => {
    const worktree = repository();
    const bot = await home.principal({ name: 'bot', kind: 'agent', worktree });
    const ada = await home.principal({ name: 'ada', kind: 'person' });
    const { rig, ask } = await start(bot.yard);
    await home.yard.rig(rig.id).answer(ask.id, 'yes');
    const mark = `${scratch()}/mark`;
    const { stdout, text } = await rig.exec(
      `uname -n; cat a.txt; echo $AWS_SECRET_ACCESS_KEY$PGPASSWORD$RIGYARD_SECRET_KEY$MALLOC_TRIM_THRESHOLD_; echo real >${mark}; sleep 600 & echo $!`,
    );
    const [name, content, key, pid] = stdout.split('\n');
    expect([name, content, key, readFileSync(mark, 'utf8')]).toEqual([hostname(), 'a', '', 'real\n']);
    expect(text).toContain('not enclosed');
    expect((await home.cli(['ls'])).stdout).toContain('native (not enclosed');
    expect(
      (await rig.act({ action: 'pty_keys', text: 'stty size\n', cols: 90, rows: 20, wait_for: '20 90' })).found,
    ).toBe(true);
    await rig.park();
    await rig.exec('echo b >a.txt');
    expect((await rig.act({ action: 'carry_back' })).diff).toContain('+b');
    await expect(ada.yard.rig(rig.id).act({ action: 'read_file', path: mark })).rejects.toMatchObject({
      code: 'forbidden',
    });
    await expect(home.yard.rig(rig.id).setEgress(['npm'])).rejects.toThrow('not enclosed');
    await rig.close();
    await eventually(() => !listProcesses().some((each) => each.pid === Number(pid)));
    expect(await home.leftovers()).toEqual([]);
  });

  test('is confirmed on the terminal of `run`', async () => {
    const terminal = onTerminal(home, ['run', '--backend', 'native', '--', 'uname', '-n']);
    await terminal.type('yes / no?', 'y\r');
    expect([await terminal.status, terminal.screen]).toEqual([0, expect.stringContaining(hostname())]);
  });
});
