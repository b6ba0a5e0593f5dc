import { expect, test } from 'vitest';
import { Asker } from '../../src/adapters/gate/asker.js';
import { SYSTEM } from '../../src/protocol/principal.js';

test('a connection stops waiting when its time is up, while its ask stays open for the person', async () => {
  const asks = [];
  const timers = [];
  const askForRule = (_author, rule, _target, signal) => new Promise((answer) => asks.push({ rule, signal, answer }));
  const clock = { after: (ms, fire) => (timers.push({ ms, fire }), () => {}) };
  const ended = new AbortController().signal;
  const asker = new Asker({ askForRule }, { author: SYSTEM, ended, patience: { ms: 1234, clock } });
  const wait = () => asker.forHost('a.test', { host: 'a.test', port: 443 });

  const waits = [wait(), wait()];
  timers[0].fire();
  await Promise.all([...waits, wait()]);
  expect([asks.length, asks[0].signal.aborted, timers.map(({ ms }) => ms)]).toEqual([1, false, [1234]]);

  // The rule that it adds may expire, or be removed.
  asks[0].answer('once');
  await expect.poll(() => (void wait(), asks.length)).toBe(2);
});
