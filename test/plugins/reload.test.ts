import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { listProcesses } from '../../src/adapters/host/process-table.js';
import { CHECKOUT, scratch } from '../support/folders.js';
import { eventually, freshHome, ON_JAIL, outcomeOf } from '../support/home.js';
import { overStdio } from '../support/mcp.js';
import { actionOf, IMAGED, listPlugins } from '../support/plugins.js';

const isAlive = (pid) => listProcesses().some((each) => each.pid === pid);

test('a new plugin passes its test, and a reload brings its action everywhere while a rig runs on', async () => {
  const home = await freshHome().start();
  const cwd = scratch({});
  const rig = await home.rig();
  const { job } = await rig.act({ action: 'job_start', command: 'cat' });
  using terminal = await rig.terminal();
  let screen = '';
  void (async () => {
    for await (const event of terminal) if (event.type === 'output') screen += Buffer.from(event.bytes);
  })().catch(() => {});
  await terminal.write('kept=$((6 * 7)); echo set-$kept\r');
  await eventually(() => screen.includes('set-42'));
  const { client, call } = await overStdio(home);
  let changes = 0;
  client.setNotificationHandler('notifications/tools/list_changed', () => {
    changes++;
  });
  await call('rig_list');

  expect((await home.cli(['plugin', 'new', 'hello'], { cwd })).status).toBe(0);
  const inPlugin = (program, ...args) => outcomeOf(spawn(program, args, { cwd: join(cwd, 'hello'), env: home.env }));
  expect(await inPlugin('npm', 'test')).toMatchObject({ status: 0, stdout: expect.stringMatching(/pass 1/) });
  const tsc = [join(CHECKOUT, 'node_modules/typescript/bin/tsc'), '--typeRoots', join(CHECKOUT, 'node_modules/@types')];
  expect(await inPlugin(process.execPath, ...tsc)).toMatchObject({ status: 0, stdout: '' });
  await home.cli(['plugin', 'add', './hello'], { cwd });
  const before = { ...home.serverFile(), worker: home.worker() };
  const { version } = await rig.info();
  const polled = rig.changed(version + 1000).catch(({ code }) => code);
  expect((await home.cli(['reload'])).stdout).toContain('mcp, hello.');

  expect({ ...home.serverFile(), worker: isAlive(before.worker) }).toEqual({ ...before, worker: false });
  expect((await rig.act({ action: 'hello', name: 'Ada' })).message).toBe('Hello, Ada!');
  expect((await home.http('GET', '/openapi.json')).text).toContain('terminal: hello');
  await eventually(() => changes === 1);
  expect((await client.listTools()).tools[0].description).toContain('hello(name?)');
  await rig.act({ action: 'job_input', job, stdin: 'still here\n' });
  await eventually(async () => (await rig.act({ action: 'job_read', job, offset: 0 })).text.includes('still here'));
  await eventually(() => screen.includes('\x1bc'));
  await terminal.write('echo got-$kept\r');
  await eventually(() => screen.includes('got-42'));

  await home.cli(['plugin', 'rm', 'hello']);
  await home.yard.reload();
  await expect(rig.act({ action: 'hello' })).rejects.toThrow('has no hello');
  await rig.close();
  expect(await polled).toMatchObject({ id: rig.id });
});

test('a set-up that fails its check leaves the old one running, and only the owner reloads', async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  const worker = home.worker();
  const admin = await home.principal({ name: 'ada', kind: 'person', role: 'admin' });
  await expect(admin.yard.reload()).rejects.toMatchObject({ code: 'forbidden' });
  listPlugins(home, 'rigyard/terminal', { name: 'broken', code: 'provide: (' });
  await expect(home.yard.reload()).rejects.toThrow(/old one goes on.*broken.ts/s);
  listPlugins(home, 'rigyard/terminal', {
    name: 'quitter',
    code: 'provide: () => process.kill(process.pid, "SIGKILL")',
  });
  await expect(home.yard.reload()).rejects.toThrow('ended with SIGKILL');
  listPlugins(home, 'rigyard/browser');
  await expect(home.yard.reload()).rejects.toThrow(`${rig.id} needs terminal`);
  listPlugins(home, 'rigyard/terminal');
  home.configure('[rigs]\nbackend = jail');
  await expect(home.yard.reload()).rejects.toThrow('line 2');
  expect([home.worker(), (await rig.exec('echo on')).stdout]).toEqual([worker, 'on\n']);

  home.configure(ON_JAIL);
  await rig.act({ action: 'job_start', command: 'true' });
  expect(await home.yard.reload()).toEqual(['terminal']);
  expect((await home.http('POST', '/mcp')).status).toBe(404);
  expect(
    (await (await overStdio(listPlugins(home, 'rigyard/terminal', 'rigyard/mcp'))).call('rig_list')).text,
  ).toContain('does not load the plugin');
});

test('a worker that dies is launched again, and one whose parent dies ends, with its children but not the machines', async () => {
  const code = `provide: ({ processes }) => ({ actions: { terminal: { child: ${actionOf("processes.spawn(['sleep', '600']).pid")} } } })`;
  const home = await listPlugins(freshHome(), ...IMAGED, { name: 'parent', code }).start();
  const { id } = await home.yard.open({ surface: 'terminal' });
  const child = async () => Number(/^\d+$/m.exec((await home.yard.rig(id).act({ action: 'child' })).text));
  await home.yard.rig(id).exec('echo kept >file');
  const first = home.worker();
  const firstChild = await child();
  process.kill(first, 'SIGKILL');
  await eventually(() => !isAlive(firstChild) && ![first, undefined].includes(home.worker()));
  await eventually(() => home.yard.me().catch(() => false));
  const second = home.worker();
  const secondChild = await child();
  expect([isAlive(secondChild), readFileSync(join(home.folder, 'server.log'), 'utf8')]).toEqual([
    true,
    expect.stringContaining('SIGKILL'),
  ]);

  await home.stop('SIGKILL');
  await eventually(() => !isAlive(second) && !isAlive(secondChild));
  expect((await (await home.start()).yard.rig(id).exec('cat file')).stdout).toBe('kept\n');
});

test('connections that a dying worker has not taken are closed, and leave no one waiting', async () => {
  const home = await freshHome().start();
  // A worker that dies as it starts ends the server.
  await eventually(() => home.log.includes('Listening on'));
  const held = () => readdirSync(`/proc/${home.serverFile().pid}/fd`).length;
  const worker = home.worker();
  process.kill(worker, 'SIGSTOP');
  const before = held();
  const sockets = Array.from({ length: 5 }, () =>
    connect(Number(new URL(home.url).port), '127.0.0.1')
      .on('error', () => {})
      .resume(),
  );
  await eventually(() => held() >= before + 3);
  process.kill(worker, 'SIGKILL');
  await expect.poll(() => sockets.filter(({ destroyed }) => destroyed).length).toBeGreaterThanOrEqual(3);
  for (const socket of sockets) socket.destroy();
  await eventually(() => home.yard.me().catch(() => false));
  await expect.poll(held).toBeLessThanOrEqual(before);
});

test('callers that are busy throughout lose no request to a reload, and none is done twice', async () => {
  const home = await freshHome().start();
  let made = 0;
  let reloading = true;
  const callers = [0, 3, 40].map(async (pause) => {
    for (; reloading; await sleep(pause)) await home.yard.createToken({ name: `t${made++}`, kind: 'agent' });
  });
  for (let round = 0; round < 2; round++) await home.yard.reload();
  reloading = false;
  await Promise.all(callers);
  expect((await home.yard.tokens()).filter(({ kind }) => kind === 'agent')).toHaveLength(made);
});

test('a wake-up that fell due with no server is called by the next', async () => {
  const home = freshHome();
  const gate = join(home.folder, 'gate');
  const woken = join(home.folder, 'woken');
  const code = `provide: ({ clock }) => ({
    wakeUps: { up: async (key) => { const fs = await import('node:fs'); fs.existsSync('${gate}') ? fs.appendFileSync('${woken}', key) : await new Promise(() => {}); } },
    slash: { set: { description: 'Set', run: (text) => clock.wakeAt('up', text, clock.now() + 300).then(() => 'Set.') } } })`;
  await listPlugins(home, { name: 'alarm', code }).start();
  await home.yard.slash('set', { text: 'early' });
  await home.stop('SIGKILL');
  await eventually(() => !listProcesses().some((each) => each.parent === home.server.pid));
  await home.start();
  await home.stop();
  writeFileSync(gate, '');
  await home.start();
  await eventually(() => existsSync(woken) && readFileSync(woken, 'utf8') === 'early');
});
