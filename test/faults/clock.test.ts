import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { listProcesses, signalProcess, withDescendants } from '../../src/adapters/host/process-table.js';
import { AbortScope } from '../../src/protocol/abort.js';
import { CHECKOUT, scratch, writeFiles } from '../support/folders.js';
import { eventually, freshHome, ON_JAIL, ON_QEMU } from '../support/home.js';
import { EVERYTHING } from '../support/scope.js';
import { ADA, MINUTE, standInCore } from '../support/stand-in-core.js';

const HOUR = 60 * MINUTE;
const YEAR = 365 * 24 * HOUR;

describe('the rules', () => {
  test('a sleep is no idle time, but uses up the lifetime', async () => {
    const core = await standInCore();
    const idle = await core.open();
    const busy = await core.open();
    const hanging = core.act(busy, 'hang').catch((error) => error);
    await core.clock.advance(5 * MINUTE);
    core.clock.sleep(HOUR);
    await core.clock.advance(10 * MINUTE - 1);
    expect((await core.info(idle)).state).toBe('ready');
    await core.clock.advance(1);
    expect((await core.info(idle)).state).toBe('parked');
    core.clock.sleep(HOUR);
    await core.clock.advance(1000);
    expect(await hanging).toMatchObject({ code: 'rig_closed', message: expect.stringMatching(/lifetime/) });
    expect([core.faults, core.backend.machines.size]).toEqual([[], 0]);
  });

  test.each([
    ['ahead', YEAR, false],
    ['back', -YEAR, false],
    ['ahead between two runs', YEAR, true],
    ['back between two runs', -YEAR, true],
  ])('a clock that is set %s changes neither idle time nor lifetime', async (_how, ms, restarts) => {
    let core = await standInCore();
    const idle = await core.open();
    const watched = await core.open();
    await core.clock.advance(5 * MINUTE);
    if (restarts) await core.stop('leave');
    core.clock.jump(ms);
    if (restarts) core = await standInCore({ after: core });
    await core.watch(watched, ADA);
    await core.clock.advance(10 * MINUTE - 1);
    expect((await core.info(idle)).state).toBe('ready');
    await core.clock.advance(1);
    expect((await core.info(idle)).state).toBe('parked');
    // The next server must not count the same jump again.
    core = await standInCore({ after: core });
    await core.watch(watched, ADA);
    await core.clock.advance(105 * MINUTE - 1);
    expect((await core.info(watched)).state).toBe('ready');
    await core.clock.advance(1);
    expect([(await core.info(watched)).close_reason, core.faults]).toEqual(['lifetime', []]);
  });

  test('after a jump back, the log is still sealed within a minute, and new rigs park on time', async () => {
    const core = await standInCore();
    const old = await core.open();
    core.clock.jump(-24 * HOUR);
    const id = await core.open();
    await core.clock.advance(MINUTE);
    expect((await core.store.readAll(null, 100)).map(({ type }) => type)).toContain('LogSealed');
    await core.clock.advance(14 * MINUTE);
    expect((await core.info(id)).state).toBe('parked');
    expect((await core.act(old, 'poke')).text).toBe('Done.');
  });

  test('a timer that comes late does not use up the time to answer', () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    using scope = new AbortScope().abortAfter(30_000, () => 'late');
    // A host that wakes runs each timer that is due, once.
    vi.runOnlyPendingTimers();
    expect(scope.signal.aborted).toBe(false);
    vi.runAllTimers();
    expect(scope.signal.reason).toBe('late');
  });
});

/** A server whose wall clock can be set, with a rig. */
async function withShiftedClock() {
  const file = join(scratch({ shift: '0' }), 'shift');
  const preload = `--import ${join(CHECKOUT, 'test/fixtures/shifted-clock.mjs')}`;
  const home = await freshHome(ON_QEMU, { NODE_OPTIONS: preload, CLOCK_SHIFT: file }).start();
  const rig = await home.rig();
  const shift = (ms) => {
    writeFileSync(`${file}.new`, String(ms));
    renameSync(`${file}.new`, file);
  };
  /** Whether the guest's clock is that far ahead, to within a tenth of any jump here. */
  const follows = (ms) =>
    eventually(async () => Math.abs((await rig.exec('date +%s')).stdout * 1000 - Date.now() - ms) < MINUTE);
  const asleep = async (meanwhile) => {
    const [keeper] = await home.keepers();
    const tops = [...(await keeper.processes()), ...listProcesses().filter(({ pid }) => pid === home.server.pid)];
    const pids = withDescendants(tops, listProcesses()).map(({ pid }) => pid);
    for (const pid of pids) signalProcess(pid, 'SIGSTOP');
    try {
      await meanwhile();
    } finally {
      for (const pid of pids) signalProcess(pid, 'SIGCONT');
    }
  };
  return { home, rig, shift, follows, asleep };
}

test("a command outlasts a host's sleep, and the guest's clock follows the host's, forward and back", async () => {
  const { home, rig, shift, follows, asleep } = await withShiftedClock();
  const waiting = rig.exec('mkfifo /tmp/go; cat /tmp/go');
  await eventually(async () => (await rig.exec('test -p /tmp/go')).exit_code === 0);
  await asleep(() => shift(20 * MINUTE));
  await follows(20 * MINUTE);
  await rig.exec('echo awake >/tmp/go');
  expect((await waiting).stdout).toBe('awake\n');

  shift(-24 * HOUR);
  await follows(-24 * HOUR);
  expect(await rig.recording.search('awake')).not.toEqual([]);
  expect((await home.cli(['audit', 'verify'])).status).toBe(0);
});

test.runIf(EVERYTHING)('a sleep that is longer than a guest has to answer fails no request', async () => {
  const { rig, asleep } = await withShiftedClock();
  const { job } = await rig.act({ action: 'job_start', command: 'sleep 600' });
  const reading = rig.act({ action: 'job_read', job, wait_ms: 3000 });
  await eventually(async () => (await rig.info()).running_actions.length);
  // The time that passes is the fault.
  await asleep(() => sleep(130_000));
  expect(await reading).toMatchObject({ running: true });
});

test('neither a server nor `prune` removes a recording because the clock jumped while none ran', async () => {
  const folder = scratch({ shift: '0' });
  const preload = `--import ${join(CHECKOUT, 'test/fixtures/shifted-clock.mjs')}`;
  const variables = { NODE_OPTIONS: preload, CLOCK_SHIFT: join(folder, 'shift'), RIGYARD_CACHE: scratch() };
  const home = await freshHome(ON_JAIL, variables).start();
  await home.stop();
  const blob = `blobs/aa/${'a'.repeat(64)}`;
  writeFiles(home.folder, { [blob]: 'a stretch' });
  writeFileSync(variables.CLOCK_SHIFT, String(YEAR));
  expect((await home.cli(['prune'])).status).toBe(0);
  await (await home.start()).stop();
  expect(existsSync(join(home.folder, blob))).toBe(true);
});
