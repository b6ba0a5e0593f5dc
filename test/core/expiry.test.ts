import { expect, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { Expiry } from '../../src/actors/host/expiry.js';
import { FakeClock, MINUTE, settle, standInCore } from '../support/stand-in-core.js';

const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const YEAR = 365 * DAY;

/** A thing that is stored now, for that long, in a home whose server can be started again. */
function stored(forMs: number) {
  const clock = new FakeClock();
  const start = () => new Expiry(clock, { load: () => clock.record, save: (record) => (clock.record = record) });
  let expiry = start();
  const storedAt = clock.now();
  return {
    clock,
    restart: () => void (expiry = start()),
    hasExpired: (at = storedAt) => expiry.hasExpired(at, at + forMs),
  };
}

test('time for which the host was up counts at once, with or without a server', () => {
  const { clock, restart, hasExpired } = stored(30 * DAY);
  clock.sleep(30 * DAY - 1);
  restart();
  expect(hasExpired()).toBe(false);
  clock.time += 1;
  expect(hasExpired()).toBe(true);
});

test('jumps do not vouch for each other, and one that is taken back leaves no trace', () => {
  const { clock, restart, hasExpired } = stored(HOUR);
  for (let jumps = 0; jumps < 20; jumps++) {
    clock.jump(YEAR);
    if (jumps % 5 === 0) restart();
    expect(hasExpired()).toBe(false);
  }
  clock.jump(-20 * YEAR);
  clock.time += HOUR - 1;
  expect(hasExpired()).toBe(false);
  clock.time += 1;
  expect(hasExpired()).toBe(true);
});

test('a jump that falls short of the limit, or follows one back, takes nothing off the time', () => {
  const { clock, hasExpired } = stored(10 * DAY);
  clock.jump(-HOUR);
  hasExpired();
  clock.jump(9 * DAY);
  clock.time += 9 * DAY;
  expect(hasExpired()).toBe(false);
});

test('what is stored after a jump expires on time', () => {
  const { clock, hasExpired } = stored(HOUR);
  clock.jump(YEAR);
  hasExpired();
  const later = clock.now();
  clock.time += HOUR;
  expect(hasExpired(later)).toBe(true);
});

test.each([
  ['day', DAY, 60],
  ['week', 7 * DAY, 11],
  ['year', YEAR, 7],
])('things expire on a host that is on for a moment each %s', (_period, offMs, mostRuns) => {
  const { clock, restart, hasExpired } = stored(30 * DAY);
  let runs = 0;
  for (; !hasExpired() && runs <= mostRuns; runs++) {
    clock.reboot(offMs);
    restart();
  }
  expect(runs * offMs).toBeGreaterThanOrEqual(30 * DAY);
  expect(runs).toBeLessThanOrEqual(mostRuns);
});

test.each(['as it runs', 'between two runs', 'across a reboot', 'before it has a record'])(
  'a server whose clock jumps ahead %s keeps recordings and checkpoints for their time',
  async (when) => {
    let core = await standInCore({ recording: { maxAgeMs: DAY } });
    const id = await core.open();
    await core.checkpoints.keep(OWNER, (await core.forks.checkpoint(OWNER, id, 'kept', {})).id, DAY);
    await core.rigs.close(OWNER, id);
    await core.blobs.put(Buffer.from('a stretch'));
    const { clock } = core;
    if (when !== 'as it runs') await core.stop();
    if (when === 'across a reboot') clock.reboot(YEAR);
    else clock.jump(YEAR);
    if (when === 'before it has a record') clock.record = undefined;
    if (when !== 'as it runs') core = await standInCore({ recording: { maxAgeMs: DAY }, after: core });

    const left = async () => [
      (await core.checkpoints.list(OWNER)).length,
      core.backend.saved.size,
      core.blobs.kept.size,
    ];
    await clock.advance(23 * HOUR);
    expect(await left()).toEqual([1, 1, 1]);
    await clock.advance(2 * HOUR);
    await settle();
    expect(await left()).toEqual([0, 0, 0]);
  },
);
