import { expect, test } from 'vitest';
import { measureSlowness } from '../../src/adapters/host/host-speed.js';

test.each([
  ['a fast host keeps the limits', [0.2], 1],
  ['a somewhat slow host keeps them too', [2.9], 1],
  ['load does not count, since one round gets through', [40, 25, 90, 1.1, 60], 1],
  ['an emulated host stretches them by its fastest round', [31, 10.2, 14], 11],
  ['there is a most that they stretch', [5000], 30],
])('%s', (_, rounds, expected) => {
  let next = 0;
  expect(measureSlowness(() => rounds[next++ % rounds.length])).toBe(expected);
});
