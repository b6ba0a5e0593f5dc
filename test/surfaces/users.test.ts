import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { collect, freshHome, ON_JAIL, ON_QEMU, sharedServer } from '../support/home.js';
import { EVERYTHING } from '../support/scope.js';
import { onTerminal } from '../support/terminal.js';

async function sh(rig, command, fields = {}) {
  const { stdout, stderr, exit_code } = await rig.exec(command, fields);
  expect({ exit_code, stderr }).toEqual({ exit_code: 0, stderr: '' });
  return stdout.trim();
}

describe.each([['jail', ON_JAIL], ...(EVERYTHING ? [['qemu', ON_QEMU]] : [])])('on %s', (_backend, settings) => {
  const home = sharedServer(settings);

  test('root is the default, and `user` is an ordinary account with sudo', async () => {
    const rig = await home.rig();
    const asUser = { user: 'user' };
    expect(await sh(rig, 'id -un; stat -c %a /tmp')).toBe('root\n1777');
    expect(await sh(rig, 'id; echo $HOME $USER ${PATH%%:*} >/dev/stdout; pwd', { ...asUser, cwd: '~' })).toBe(
      'uid=1000(user) gid=1000(user) groups=1000(user)\n/home/user user /home/user/.local/bin\n/home/user',
    );
    expect((await rig.exec('touch /etc/x', asUser)).stderr).toContain('Permission denied');
    expect(await sh(rig, 'sudo -n sh -c "id -u; printenv HOME DEBIAN_FRONTEND"', asUser)).toBe(
      '0\n/root\nnoninteractive',
    );
    await sh(rig, 'usermod -aG staff user');
    expect(await sh(rig, 'id -Gn', { user: '1000' })).toBe('user staff');
    const { job } = await rig.act({ action: 'job_start', command: 'whoami', ...asUser });
    expect((await rig.act({ action: 'job_read', job, wait_ms: 60_000 })).output).toBe('user\n');
    const keys = { action: 'pty_keys', text: 'echo "<$(whoami)>"\n', wait_for: '<user>', ...asUser } as const;
    expect((await rig.act(keys)).found).toBe(true);
    await expect(rig.act({ ...keys, user: 'root' })).rejects.toThrow('runs as another account');
    await expect(rig.exec('true', { user: 'ann' })).rejects.toThrow('no such account');
    await expect(home.rig({ user: 'ann' })).rejects.toThrow('no such account');
  });

  test.each([
    ['user', { user: 'user' }, 'true'],
    ['dev', {}, 'useradd dev && chown -R dev: /workspace'],
  ])('a project that %s owns stays theirs through a sync, a write and a carry-back', async (user, open, prepare) => {
    const worktree = repository();
    const rig = await home.rig({ worktree, ...open });
    await sh(rig, prepare);
    writeFileSync(join(worktree, 'new.txt'), 'new\n');
    git(worktree, 'add', '.');
    git(worktree, 'commit', '-qm', 'second');
    expect((await rig.act({ action: 'sync' })).copied).toEqual(['new.txt']);
    await rig.act({ action: 'write_file', path: 'made/deep/c.txt', content: 'three\n' });
    await sh(rig, 'echo more >>a.txt && git commit -qam third', { user });
    const carried = await rig.act({ action: 'carry_back' });
    expect(carried.diff).toContain('+three');
    expect(git(worktree, 'log', '--format=%s', Object.keys(carried.refs)[0])).toContain('third\nsecond');
    expect(await sh(rig, `find /workspace ! -user ${user}; git status --short`, { user: 'root' })).toBe('?? made/');
  });

  test('every way in has the same variables, and the log has none of their values', async () => {
    const value = `it's "odd" # $HOME\nvalue-4711`;
    const rig = await home.rig({ user: 'user', env: { ODD: value, PLAIN: 'a b' } });
    const show = 'printenv ODD PLAIN NODE_EXTRA_CA_CERTS PATH; cat ~/.npmrc';
    const direct = await sh(rig, show);
    expect(direct).toContain(`${value}\na b\n`);
    await sh(rig, 'sudo useradd -m dev');
    expect(await sh(rig, `sudo su - user -c '${show}'`)).toBe(direct);
    expect(await sh(rig, `env -i HOME=$HOME bash -lc '${show}'`)).toBe(direct);
    expect(await sh(rig, `sudo su - dev -c '${show}'`)).toBe(direct.replace('/home/user', '/home/dev'));
    expect(await sh(rig, 'bash -lc "printenv PLAIN"', { env: { PLAIN: 'own' } })).toBe('own');
    expect(await rig.info()).toMatchObject({ user: 'user', env_names: ['ODD', 'PLAIN'] });
    expect(JSON.stringify(await collect(rig.history()))).not.toContain('4711');
  });

  test('a secret reaches the shells that are open, and leaves them', async () => {
    const rig = await home.rig({ user: 'user' });
    using terminal = await rig.terminal();
    const shows = async (line, wait_for) => {
      await terminal.write(`${line}\r`);
      expect(await rig.act({ action: 'pty_screen', wait_for })).toMatchObject({ found: true });
    };
    await shows('echo "1<$LATE_KEY>"', '1<>');
    await shows('sudo -i', 'root@');
    const { placeholder } = await home.yard.setSecret('LATE_KEY', { value: 'hunter2hunter2', hosts: ['a.test'] });
    await shows('echo "2<$LATE_KEY>"; exit', `2<${placeholder}>`);
    await shows('echo "3<$LATE_KEY>"', `3<${placeholder}>`);
    await home.yard.removeSecret('LATE_KEY');
    await shows('echo "4<$LATE_KEY>"', '4<>');
  });

  test('exec -it gives a command a terminal, which outlasts a detach, and exits with its status', async () => {
    const rig = await home.rig();
    const script = 'echo "$(whoami) $PWD $X $(tty)"; read -r line; exit "$line"';
    const flags = ['-it', '--user', 'user', '--cwd', '/tmp', '-e', 'X=1'];
    const first = onTerminal(home, ['exec', ...flags, rig.id, '--', 'sh', '-c', script]);
    await first.type('user /tmp 1 /dev/pts/', '\x1d');
    expect(await first.status).toBe(0);
    const [{ pty, exit }] = (await rig.act({ action: 'pty_list' })).terminals;
    expect(exit).toBeNull();
    expect(first.screen).toContain(`rigyard shell ${rig.id} --pty ${pty}`);
    await expect(rig.act({ action: 'pty_start', pty })).rejects.toMatchObject({ code: 'busy' });
    const second = onTerminal(home, ['shell', rig.id, '--pty', pty]);
    await second.type('user /tmp 1', '7\r');
    expect(await second.status).toBe(7);

    const missing = await home.cli(['exec', '-t', rig.id, 'no-such-program']);
    expect([missing.status, missing.stdout]).toEqual([127, expect.stringContaining('command not found')]);
  });

  test('terminals that have ended make room for new ones', async () => {
    const rig = await home.rig();
    for (let count = 0; count < 34; count++) {
      const { pty } = await rig.act({ action: 'pty_start', argv: ['false'] });
      using terminal = await rig.terminal({ pty, existing: true });
      expect((await collect(terminal)).at(-1)).toMatchObject({ type: 'exit', exit_code: 1 });
    }
  });
});

test("a jail's root cannot mount, is not the host's root, and sees nothing of the host", async () => {
  const rig = await (await freshHome().start()).rig({ user: 'user' });
  const status = await sh(rig, 'sudo grep -h ^Cap /proc/self/status /proc/1/status');
  const SYS_ADMIN = 21n;
  for (const [, bits] of status.matchAll(/\t(\w+)/g)) expect((BigInt(`0x${bits}`) >> SYS_ADMIN) & 1n).toBe(0n);
  expect(await sh(rig, "awk '$2 == 0' /proc/self/uid_map /proc/self/gid_map")).toBe('');
  const points = await sh(rig, "awk '$5 !~ /^.dev/ { print $5 }' /proc/self/mountinfo | sort");
  expect(points.split('\n')).toEqual(['/', '/.rigyard/agent', '/.rigyard/rt', '/proc']);
  expect(await sh(rig, 'ip -br link | cut -d" " -f1')).toMatch(/^lo\b(?![^]*eth)/);
});

test('a jail that has only root says so', async () => {
  const home = await freshHome(`${ON_JAIL}jailer = "bubblewrap"\n`).start();
  await expect(home.rig({ user: 'user' })).rejects.toThrow('this jail has only root');
  expect(await sh(await home.rig(), 'chown 1000 /workspace && stat -c %a /tmp')).toBe('1777');
});
