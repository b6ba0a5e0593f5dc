import { createHash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { connect as connectTo } from 'node:net';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, test } from 'vitest';
import { EVERYTHING } from '../support/scope.js';
import { listProcesses } from '../../src/adapters/host/process-table.js';
import { eventually, freshHome, ON_JAIL, outcomeOf, USUAL_BACKENDS } from '../support/home.js';
import { connect, overStdio } from '../support/mcp.js';
import { actionOf, IMAGED, listPlugins } from '../support/plugins.js';

const MB = 1024 ** 2;
const UNTIL_GO = 'until [ -e go ]; do sleep .2; done';
const sha = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest('hex');
const running = (rig, count) => eventually(async () => (await rig.info()).running_actions.length === count);
const relays = (home) =>
  listProcesses().filter((each) => each.parent === home.server.pid && each.commandLine().startsWith('rigyard relay'));
const outcomes = async (home, rig, id) =>
  (await home.events(rig, 'ActionEnded')).filter(({ data }) => data.action_id === id).map(({ data }) => data);

/** Streams bytes through `cat`, as fast as they come back, until it is told to stop. */
function echo(rig) {
  const sent = createHash('sha256');
  const got = createHash('sha256');
  const state = { bytes: 0, stopped: false };
  function* input() {
    while (!state.stopped) {
      const bytes = randomBytes(100_000);
      sent.update(bytes);
      yield bytes;
    }
  }
  const onOutput = (_channel, bytes) => {
    got.update(bytes);
    state.bytes += bytes.length;
  };
  const ended = rig.stream({ action: 'exec', command: 'cat; exit 3' }, { input: input(), onOutput });
  return {
    async flowed(bytes = 6 * MB) {
      const wanted = state.bytes + bytes;
      await Promise.race([ended, eventually(() => state.bytes > wanted)]);
    },
    async stop() {
      state.stopped = true;
      return { ...(await ended), isSame: sent.digest('hex') === got.digest('hex') };
    },
  };
}

const NATIVE = ['native', `${ON_JAIL}allowed_backends = ["jail", "native"]\n`];

test.each([...USUAL_BACKENDS, ...(EVERYTHING ? [NATIVE] : [])])(
  'on %s, commands run through two reloads, and lose no byte of input or output',
  async (backend, settings) => {
    const home = await freshHome(settings).start();
    const rig = home.yard.rig((await home.yard.start({ surface: 'terminal', backend })).id);
    if (backend === 'native') await rig.answer((await eventually(async () => (await rig.info()).asks[0])).id, 'yes');
    await rig.ready();
    const command = `echo before; ${UNTIL_GO}; wc -c; echo after >&2; exit 5`;
    const body = { action: 'exec', command, stdin: 'x'.repeat(MB) };
    const plain = home.http('POST', `/v1/rigs/${rig.id}/actions`, { body });
    const stream = echo(rig);
    await running(rig, 2);
    await stream.flowed();
    for (let round = 0; round < 2; round++) {
      await home.yard.reload();
      await stream.flowed();
    }
    await rig.exec('touch go');

    const streamed = await stream.stop();
    const posted = (await plain).body;
    expect(streamed).toMatchObject({ exit_code: 3, isSame: true });
    expect(posted).toMatchObject({ exit_code: 5, stdout: `before\n${MB}\n`, stderr: 'after\n' });
    for (const { action_id, exit_code } of [streamed, posted])
      expect(await outcomes(home, rig, action_id)).toMatchObject([{ outcome: 'ok', result: { exit_code } }]);
    await eventually(() => relays(home).length === 0);
  },
);

test('every kind of caller, transfer and wait outlasts two reloads, and can still be ended', async () => {
  const home = await freshHome().start();
  const rig = await home.rig({ conversation: 'c' });
  const ada = await home.principal({ name: 'ada', kind: 'person', role: 'member' });
  const command = `echo before; ${UNTIL_GO}; echo after`;
  const { job } = await rig.act({ action: 'job_start', command: `${UNTIL_GO}; echo late` });
  const [fileSum] = (await rig.exec('head -c 40M /dev/urandom | tee big | sha256sum')).stdout.split(' ');
  const requestInit = { headers: { authorization: `Bearer ${home.token}`, 'rigyard-conversation': 'c' } };
  const mcps = [
    await overStdio(home, { args: ['--conversation', 'c'] }),
    await connect(new StreamableHTTPClientTransport(new URL('/mcp', home.url), { requestInit })),
  ];
  const cli = home.spawn(['exec', rig.id, '--', 'sh', '-c', 'cat; exit 4']);
  const upload = new PassThrough();
  const uploaded = [randomBytes(6 * MB), randomBytes(MB)];
  const hangUp = new AbortController();
  const hangUpEarly = new AbortController();
  const codeOf = (error) => error.code ?? error.name;

  const download = await rig.download('big');
  const replies = {
    mcp: Promise.all(mcps.map(({ exec }) => exec(command))),
    cli: outcomeOf(cli),
    job: rig.act({ action: 'job_read', job, wait_ms: 600_000 }),
    pty: rig.act({ action: 'pty_keys', text: `${UNTIL_GO}; echo is$((6*7))\n`, wait_for: 'is42', wait_ms: 600_000 }),
    upload: rig.upload('sent', upload),
    hungUp: rig.stream({ action: 'exec', command: 'sleep 601' }, { signal: hangUp.signal }).catch(codeOf),
    hungUpEarly: rig.exec('sleep 602', { signal: hangUpEarly.signal }).catch(codeOf),
    revoked: ada.yard.rig(rig.id).stream({ action: 'exec', command: 'sleep 603' }).catch(codeOf),
  };
  let cancelledId;
  const cancelled = rig.stream({ action: 'exec', command: 'sleep 604' }, { onStarted: (id) => (cancelledId = id) });
  cli.stdin.write('one\n');
  upload.write(uploaded[0]);
  await running(rig, 11);
  const timed = rig.exec('echo begun; sleep 605', { timeout_ms: 3000 });
  await Promise.race([timed, running(rig, 12)]);
  // This caller hangs up as the first worker lets go.
  await Promise.all([home.yard.reload(), eventually(() => relays(home).length).then(() => hangUpEarly.abort())]);
  await home.yard.reload();
  // The worker between has no caller of its own.
  await eventually(() => relays(home).length === 1);

  hangUp.abort();
  await Promise.all([rig.cancel(cancelledId), home.yard.revokeToken(ada.id), rig.exec('touch go')]);
  cli.stdin.end('two\n');
  upload.end(uploaded[1]);
  const parts = [];
  for await (const bytes of download) parts.push(bytes);
  expect(sha(...parts)).toBe(fileSum);
  for (const { text } of await replies.mcp) expect(text).toMatch(/exited with 0.*before\nafter/s);
  expect(await replies.cli).toMatchObject({ status: 4, stdout: 'one\ntwo\n', stderr: '' });
  expect([(await replies.job).output, (await replies.pty).found]).toEqual(['late\n', true]);
  await replies.upload;
  expect((await rig.exec('sha256sum sent')).stdout).toContain(sha(...uploaded));
  expect(await timed).toMatchObject({ timed_out: true, stdout: 'begun\n', text: expect.stringContaining('after 3s') });
  expect([(await cancelled).cancelled, await replies.revoked]).toEqual([true, 'unauthenticated']);

  await running(rig, 0);
  await eventually(async () => (await rig.exec("pgrep -f '^sleep 60'")).exit_code === 1);
  const ends = (await home.events(rig, 'ActionEnded')).map(({ data }) => data.outcome);
  expect(ends.filter((outcome) => outcome !== 'ok')).toEqual(Array(4).fill('cancelled'));
  await eventually(() => relays(home).length === 0);
});

test('a reload lets an action end that cannot move, frees ports, and a later crash or stop is told truly', async () => {
  const home = freshHome();
  const gate = join(home.folder, 'gate');
  const waits = `(async () => { while (!(await import('node:fs')).existsSync('${gate}')) await new Promise((r) => setTimeout(r, 20)); return 'through'; })()`;
  const door = join(home.folder, 'door');
  const code = `provide: () => ({ actions: { terminal: { slow: ${actionOf(waits)} } },
    start: async () => { const server = (await import('node:net')).createServer((socket) => socket.end(String(process.pid)));
      await (await import('node:events')).once(server.listen('${door}'), 'listening'); } })`;
  await listPlugins(home, ...IMAGED, { name: 'slow', code }).start();
  const rig = home.yard.rig((await home.yard.open({ surface: 'terminal' })).id);
  const long = rig.exec(`${UNTIL_GO}; exit 9`).catch((error) => error);
  const slow = rig.act({ action: 'slow' });
  await running(rig, 2);
  const { action_id } = (await rig.info()).running_actions.find(({ action }) => action === 'exec');
  const reloaded = home.yard.reload();
  await eventually(() => listProcesses().filter((each) => each.parent === home.server.pid).length === 2);
  writeFileSync(gate, '');
  expect([(await slow).text, await reloaded]).toEqual(['through', expect.arrayContaining(['slow'])]);
  expect(Number((await connectTo(door).toArray()).join(''))).toBe(home.worker());

  listPlugins(home, ...IMAGED);
  process.kill(home.worker(), 'SIGKILL');
  expect(await long).toMatchObject({ code: 'unavailable', message: expect.stringContaining('may still be running') });
  await eventually(() => rig.exec('touch go').catch(() => false));
  await running(rig, 0);
  expect(await outcomes(home, rig, action_id)).toMatchObject([{ outcome: 'ok', result: { exit_code: 9 } }]);

  const last = rig.exec('sleep 600').catch((error) => error);
  await running(rig, 1);
  await home.yard.reload();
  expect([await home.stop(), (await last).code]).toEqual([0, 'rig_closed']);
});
