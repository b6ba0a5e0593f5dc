import { once } from 'node:events';
import { existsSync, watch } from 'node:fs';
import { PassThrough } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { signalProcess } from '../../src/adapters/host/process-table.js';
import { collect, eventually, freshHome, ON_JAIL, USUAL_BACKENDS } from '../support/home.js';

describe.each(USUAL_BACKENDS)('on %s', (_backend, settings) => {
  test('after kill -9, the next server adopts files, jobs and terminals, and records how a command ends', async () => {
    const home = await freshHome(settings).start();
    const [before, parked] = await Promise.all([home.rig(), home.rig()]);
    await parked.park();
    const { job } = await before.act({ action: 'job_start', command: 'cat' });
    await before.act({ action: 'pty_keys', text: 'kept=42\n' });
    let flooding = false;
    const broken = before
      .stream(
        {
          action: 'exec',
          command: 'echo kept >file; head -c 20M /dev/zero; cat; until [ -e go ]; do sleep .1; done; exit 7',
        },
        { input: new PassThrough(), onOutput: () => (flooding = true) },
      )
      .catch((error) => error);
    await eventually(() => flooding);
    await home.stop('SIGKILL');
    expect(await broken).toMatchObject({ code: 'unavailable' });

    await home.start();
    const rig = home.yard.rig(before.id);
    expect((await rig.exec('cat file')).stdout).toBe('kept\n');
    await rig.act({ action: 'job_input', job, stdin: 'alive\n' });
    expect((await rig.act({ action: 'job_read', job, wait_ms: 60_000 })).output).toBe('alive\n');
    expect((await rig.act({ action: 'pty_keys', text: 'echo is$kept\n', wait_for: 'is42' })).found).toBe(true);
    const [{ action_id: id }] = (await rig.info()).running_actions;
    await rig.exec('touch go');
    await eventually(async () => (await rig.info()).running_actions.length === 0);
    expect((await home.events(rig, 'ActionEnded')).filter(({ data }) => data.action_id === id)).toMatchObject([
      { by: { kind: 'person' }, data: { outcome: 'ok', result: { exit_code: 7, stdout_bytes: 20 * 1024 ** 2 } } },
    ]);
    const live = await rig.info();
    expect(await rig.info(live.version)).toEqual(live);
    expect((await home.yard.rig(parked.id).info()).state).toBe('parked');
    expect((await home.yard.rig(parked.id).exec('echo up')).stdout).toBe('up\n');
  });

  test.each(['at once', 'as it clears up'])(
    'a machine and, %s, its server are killed: nothing is left, and the conversation goes on',
    async (when) => {
      const home = await freshHome(settings).start();
      const { id } = await home.rig({ conversation: 'c' });
      const [keeper] = await home.keepers();
      const worker = home.worker();
      const sockets = watch(keeper.socketFolder);
      signalProcess(-(await keeper.processes())[0].group, 'SIGKILL');
      if (when !== 'at once') await once(sockets, 'change');
      signalProcess(worker, 'SIGKILL');
      sockets.close();
      await home.stop('SIGKILL');

      await home.start();
      await expect.poll(async () => (await home.yard.rig(id).info()).state).toBe('failed');
      expect([await home.leftovers(), existsSync(keeper.socketFolder)]).toEqual([[], false]);
      expect((await (await home.rig({ conversation: 'c' })).exec('echo new')).stdout).toBe('new\n');
    },
  );

  test('a server killed during a boot leaves one machine to the next, and a close during one leaves none', async () => {
    const home = await freshHome(settings).start();
    const { id } = await home.yard.start({ surface: 'terminal' });
    await eventually(async () => (await home.keepers()).length);
    await home.stop('SIGKILL');
    await home.start();
    await home.yard.rig(id).ready();
    expect(await home.keepers()).toHaveLength(1);
    await home.yard.rig(id).close();

    const closed = home.yard.rig((await home.yard.start({ surface: 'terminal' })).id);
    await eventually(async () => (await home.keepers()).length);
    await closed.close();
    const types = (await collect(closed.history())).map(({ type }) => type);
    expect([types.slice(types.indexOf('RigClosing')), await home.leftovers()]).toEqual([
      ['RigClosing', 'RigClosed'],
      [],
    ]);
  });
});

test.each(['SIGTERM', 'SIGINT', 'SIGHUP'])('%s closes every rig, tells their callers, and exits', async (signal) => {
  const home = await freshHome().start();
  const rig = await home.rig();
  const sleeping = rig.exec('sleep 600').catch((error) => error);
  await eventually(async () => (await rig.info()).running_actions.length);
  expect(await home.stop(signal)).toBe(0);
  expect((await sleeping).message).toContain('shutdown');
  expect([await home.leftovers(), home.serverFile()]).toEqual([[], undefined]);
});

test("two homes leave each other's rigs alone, and one home has one server", async () => {
  const home = await freshHome().start();
  const rig = await home.rig();
  await (await freshHome().start()).stop();
  expect(await home.cli(['serve', '--port', '0'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(home.url),
  });
  expect((await rig.exec('echo here')).stdout).toBe('here\n');
});

test('the feed goes on across a restart', async () => {
  const home = await freshHome().start();
  const feed = await home.yard.feed();
  await home.stop('SIGKILL');
  await home.start(['--port', new URL(home.url).port]);
  const rig = await home.rig();
  for await (const event of feed) return expect(event).toMatchObject({ rig: rig.id, version: 1 });
});

test('on the real clock, a rig parks and then closes', async () => {
  const home = await freshHome(`${ON_JAIL}[terminal]\nidle = "1s"`).start();
  const rig = home.yard.rig((await home.yard.start({ surface: 'terminal' })).id);
  await expect.poll(async () => (await rig.info()).state).toBe('closed');
  expect([(await rig.info()).close_reason, await home.leftovers()]).toEqual(['idle', []]);
});
