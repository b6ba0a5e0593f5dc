import { getEventListeners, once } from 'node:events';
import { readdirSync } from 'node:fs';
import * as Effect from 'effect/Effect';
import { expect, test } from 'vitest';
import { BootFailure } from '../../src/actors/host/machine.js';
import { retryBoot } from '../../src/adapters/machines/boot-crash.js';
import { withNewKeeper } from '../../src/adapters/machines/new-keeper.js';
import { abortOn, runTask, step, timeLimit } from '../../src/adapters/machines/task.js';
import { scratch } from '../support/folders.js';

const error = new Error('Never mind.');

test('a caller gets the very error that was thrown, and its signal keeps no listener', async () => {
  const { signal } = new AbortController();
  const throwing = () => {
    throw error;
  };
  for (const task of [step(() => Promise.reject(error)), step(throwing), Effect.sync(throwing)])
    await expect(task.pipe(timeLimit(600_000, 'Late.'), abortOn(signal), runTask)).rejects.toBe(error);
  await expect(Effect.never.pipe(abortOn(AbortSignal.abort(error)), runTask)).rejects.toBe(error);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test.each(['an abort', 'a time limit'])(
  'after %s, a machine is destroyed once its last step has stopped',
  async (end) => {
    const parent = scratch();
    const order = [];
    const caller = new AbortController();
    const destroy = async (keeper) => {
      order.push('destroyed');
      return `${await keeper.destroy()}last words`;
    };
    const slow = step(async (signal) => {
      const aborted = once(signal, 'abort');
      if (end === 'an abort') caller.abort(error);
      await aborted;
      await new Promise(setImmediate);
      order.push('stopped');
    });
    const limited = slow.pipe(timeLimit(end === 'an abort' ? 600_000 : 1, error.message), abortOn(caller.signal));
    const failure = await runTask(withNewKeeper({ parent, keep: true, destroy }, () => limited)).catch(
      (thrown) => thrown,
    );
    expect(failure).toBeInstanceOf(BootFailure);
    expect([failure.message, failure.consoleTail]).toEqual(['The machine did not boot: Never mind.', 'last words']);
    expect([order, readdirSync(parent)]).toEqual([['stopped', 'destroyed'], []]);
  },
);

test.each([
  [true, 3],
  [false, 1],
])('when a retry may help is %s, a boot is tried %i times', async (mayHelp, times) => {
  let tries = 0;
  const boot = step(() => Promise.reject(Object.assign(error, { tries: ++tries })));
  await expect(runTask(retryBoot(boot, async () => mayHelp))).rejects.toBe(error);
  expect(tries).toBe(times);
});
